import numpy as np
import pytest

from roomtone.papers.recipes import Recipe
from tests.support.tables import make_gaussian_table


def test_pca_is_pooled_and_concatenated_with_other_columns():
    parts = [make_gaussian_table((30, mean, 1), d=21, seed=mean) for mean in (0, 3)]
    features = [{"bark21.mean_db": part, "bark21.mean_entropy": part} for part in parts]
    tables = Recipe.parse("bark21.mean_db:3 + Bark21.mean_entropy").build_tables(features)
    actual, pooled = (np.vstack([table.values for table in group]) for group in (tables, parts))
    u, s, _ = np.linalg.svd(pooled - pooled.mean(0), full_matrices=False)
    assert np.abs(actual[:, :3]) == pytest.approx(np.abs(u * s)[:, :3])
    assert actual[:, 3:].tolist() == pooled.tolist()
