import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats import diagnostic, stattools

from equifinal_ols import OLSRegressor

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(5, 2, (300, 3)), RNG.normal(5, 3, (9, 3))
Y = X @ [1, -2, 0.05] + RNG.normal(size=300) * X[:, 0] / 4
WEIGHTS, NEW_WEIGHTS = RNG.uniform(0.2, 5, 300), RNG.uniform(0.2, 5, 9)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-100)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("errors", ["classical", "HC0", "HC1", "HC2", "HC3", "newey-west"])
def test_coefficients_and_intervals(errors, weighted, intercept):
    terms = sm.add_constant if intercept else np.asarray
    weights, new_weights = (WEIGHTS, NEW_WEIGHTS) if weighted else (None, None)
    lags = 6 if errors == "newey-west" else None
    ours = OLSRegressor(intercept, errors=errors, lags=lags).fit(X, Y, weights)
    theirs = sm.WLS(Y, terms(X), weights if weighted else 1.0).fit(
        cov_type={"classical": "nonrobust", "newey-west": "HAC"}.get(errors, errors),
        cov_kwds={"maxlags": lags} if lags else None,
        use_t=True,
    )

    table = ours.coefficient_table(0.9)
    close(table[["coefficient", "se", "p"]].T, [theirs.params, theirs.bse, theirs.pvalues])
    close(table[["lower", "upper"]], theirs.conf_int(0.1))
    close([ours.coef_se_, ours.coef_p_], [theirs.bse[-3:], theirs.pvalues[-3:]])
    close(ours.covariance_, theirs.cov_params())
    close([ours.r2_, ours.adjusted_r2_], [theirs.rsquared, theirs.rsquared_adj])
    close(ours.sigma_**2, theirs.scale)
    prediction = theirs.get_prediction(terms(NEW), weights=new_weights)
    close(ours.predict_interval(NEW, kind="estimate"), prediction.conf_int())
    close(
        ours.predict_interval(NEW, 0.8, sample_weight=new_weights), prediction.conf_int(True, 0.2)
    )


def test_diagnostics():
    ours, theirs = OLSRegressor().fit(X, Y), sm.OLS(Y, sm.add_constant(X)).fit()
    found, residuals = ours.diagnostics_, theirs.resid
    close([found.normality_p, found.skew, found.kurtosis], stattools.jarque_bera(residuals)[1:])
    close(found.durbin_watson, stattools.durbin_watson(residuals))
    close(found.constant_variance_p, diagnostic.het_breuschpagan(residuals, theirs.model.exog)[1])
    close(found.independence_p, diagnostic.acorr_ljungbox(residuals, 1)["lb_pvalue"].iloc[0])
    close([ours.f_statistic_, ours.f_p_], [theirs.fvalue, theirs.f_pvalue])


def test_influence():
    ours = OLSRegressor().fit(X, Y).influence(X, Y)
    theirs = sm.OLS(Y, sm.add_constant(X)).fit().get_influence()
    close(ours["leverage"], theirs.hat_matrix_diag)
    close(ours["studentised"], theirs.resid_studentized_external)
    close(ours["cooks_distance"], theirs.cooks_distance[0])


def test_the_whole_line_band_is_working_and_hotellings():
    prediction = sm.OLS(Y, sm.add_constant(X)).fit().get_prediction(sm.add_constant(NEW))
    half = np.sqrt(4 * stats.f.ppf(0.95, 4, 296)) * prediction.se_mean
    band = OLSRegressor().fit(X, Y).predict_interval(NEW, kind="estimate", simultaneous=True)
    close(band.T, [prediction.predicted_mean - half, prediction.predicted_mean + half])
