from .model import External as External
