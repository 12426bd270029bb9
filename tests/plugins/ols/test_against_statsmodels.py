import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats import diagnostic, stattools

from equifinal import InputError
from equifinal_ols import CollinearityWarning, OLSRegressor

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


TABLE = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "y": Y, "w": WEIGHTS})
TABLE = TABLE.assign(a=RNG.choice(list("pqr"), 300), site=RNG.choice(list("ABCDEFGHIJKL"), 300))
CLUSTERS = {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(TABLE.site)[0]}}


@pytest.mark.parametrize("weighted", [False, True])
def test_clustered_errors_and_information_criteria(weighted):
    weights = WEIGHTS if weighted else None
    ours = OLSRegressor().fit(X, Y, weights, groups=TABLE.site)
    ours = OLSRegressor.from_json(ours.to_json())
    theirs = sm.WLS(Y, sm.add_constant(X), WEIGHTS if weighted else 1.0).fit(**CLUSTERS, use_t=True)
    table = ours.coefficient_table()
    close(table[["se", "p"]].T, [theirs.bse, theirs.pvalues])
    close(table[["lower", "upper"]], theirs.conf_int())
    assert set(table["dof"]) == {11} and ours.n_groups_ == 12
    close(ours.covariance_, theirs.cov_params())
    half = stats.t.ppf(0.975, 11) * theirs.get_prediction(sm.add_constant(NEW), weights=1).se_mean
    close(np.diff(ours.predict_interval(NEW, kind="estimate"))[:, 0], 2 * half)
    close([ours.log_likelihood_, ours.aic_, ours.bic_], [theirs.llf, theirs.aic, theirs.bic])


def test_clustered_hc3_is_the_jackknife_by_group():
    whole = sm.OLS(Y, sm.add_constant(X)).fit().params
    others = (TABLE.site.to_numpy() != site for site in TABLE.site.unique())
    shifts = np.array([sm.OLS(Y[x], sm.add_constant(X[x])).fit().params - whole for x in others])
    close(OLSRegressor(errors="HC3").fit(X, Y, groups=TABLE.site).covariance_, shifts.T @ shifts)


@pytest.mark.parametrize("errors", ["HC0", "HC1", "HC2", "HC3"])
def test_groups_of_one_row_are_no_clusters(errors):
    ours = OLSRegressor(errors=errors).fit(X, Y, groups=range(300))
    close(ours.covariance_, sm.OLS(Y, sm.add_constant(X)).fit(cov_type=errors).cov_params())


def test_rows_with_no_group_are_dropped_and_one_group_is_refused():
    ours = OLSRegressor().fit(X, Y, groups=TABLE.site.where(TABLE.site != "A"))
    kept = (TABLE.site != "A").to_numpy()
    close(ours.coef_se_, OLSRegressor().fit(X[kept], Y[kept], groups=TABLE.site[kept]).coef_se_)
    with pytest.raises(InputError, match="two groups"):
        OLSRegressor().fit(X, Y, groups=["A"] * 300)


def test_a_level_for_each_cluster_is_not_made_to_look_certain():
    ours = OLSRegressor(formula="y ~ x + site").fit(TABLE, groups=TABLE.site)
    model = smf.ols("y ~ x + site", TABLE)
    close(ours.coef_se_[0], model.fit(**CLUSTERS).bse["x"])
    np.testing.assert_allclose(ours.coef_se_[1:], model.fit().bse[1:-1], rtol=0.05)
    assert "one group alone" in ours.describe()


@pytest.mark.parametrize(
    ("kind", "errors"),
    [(1, None), (2, None), (3, None), (2, "HC3"), (3, "HC3"), (2, "cluster")],
)
@pytest.mark.parametrize("terms", ["a * x", "a + z + x + z:x - 1"])
def test_anova(kind, errors, terms):
    groups = TABLE.site if errors == "cluster" else None
    ours = OLSRegressor(formula=f"y ~ {terms}", errors="HC3" if errors == "HC3" else "auto")
    weights = np.ones(300) if kind == 1 else WEIGHTS  # statsmodels' type 1 ignores them.
    ours = ours.fit(TABLE, sample_weight=weights, groups=groups)
    ours = OLSRegressor.from_json(ours.to_json()).anova_table(kind)
    robust = CLUSTERS if errors == "cluster" else {"cov_type": errors or "nonrobust"}
    theirs = smf.wls(f"y ~ {terms}", TABLE, weights=weights).fit(**robust, use_t=True)
    theirs = sm.stats.anova_lm(theirs, typ=kind)
    assert list(ours.index.str.lower()) == list(theirs.index.str.lower())
    close(ours[["dof", "F", "p"]], theirs[["df", "F", "PR(>F)"]])
    if errors is None:
        close(ours["sum_sq"], theirs["sum_sq"])


def test_anova_has_no_test_that_the_groups_cannot_support():
    line = OLSRegressor(formula="y ~ x + site").fit(TABLE, groups=TABLE.a)
    assert line.anova_table()["p"].isna().tolist() == [False, True, True]


def test_anova_with_collinear_terms_is_sequential():
    with pytest.warns(CollinearityWarning):
        line = OLSRegressor(formula="y ~ x + I(2 * x) + z").fit(TABLE)
    theirs = sm.stats.anova_lm(smf.ols("y ~ x + z", TABLE).fit())
    close(line.anova_table(1).query("dof > 0")["sum_sq"], theirs["sum_sq"])
    assert "ANOVA, type I\n" in line.describe()
    with pytest.raises(InputError, match="only type 1"):
        line.anova_table()
