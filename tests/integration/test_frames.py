"""Columns of pandas and Polars, which the extra cluster-test installs."""

import pyarrow as pa
import pytest

from support import BERT, PROSE, load

pytestmark = pytest.mark.cluster

TEXTS = ["short", None, *PROSE]


def expected(texts):
    return [None if text is None else load(BERT).encode(text) for text in texts]


@pytest.mark.parametrize("dtype", [None, object, "string[pyarrow]", "string[python]", "category"])
def test_pandas(dtype):
    import pandas

    batch = load(BERT).encode_batch(pandas.Series(TEXTS * 2, dtype=dtype)[1:])
    assert batch.tolist() == expected((TEXTS * 2)[1:])
    assert pandas.Series(pandas.arrays.ArrowExtensionArray(pa.array(batch)))[1] == batch.tolist()[1]


def test_pandas_with_a_lone_surrogate():
    import pandas

    column = pandas.Series(["a\ud800"], dtype=object)
    assert load(BERT).encode_batch(column).tolist() == expected(column)


@pytest.mark.parametrize("dtype", ["String", "Categorical"])
def test_polars(dtype):
    import polars

    column = polars.Series(TEXTS, dtype=getattr(polars, dtype))
    batch = load(BERT).encode_batch(polars.concat([column, column], rechunk=False)[1:])
    assert polars.Series(batch).to_list() == expected((TEXTS * 2)[1:])
