import numpy as np
import pytest

from dcmd.vision.evidence import Evidence


@pytest.mark.parametrize(
    ("categories", "keywords", "doubt"),
    [
        ({"water": 0.9, "other": 0.1}, ("water",), None),
        ({"water": 0.1, "other": 0.9}, (), None),
        ({"water": 0.4, "mountains": 0.3, "other": 0.3}, (), "water"),
    ],
)
def test_a_doubtful_category_gets_no_keyword(categories, keywords, doubt):
    evidence = Evidence(np.ones(4), categories)
    assert (evidence.keywords, evidence.doubtful_category) == (keywords, doubt)


def test_each_keyword_has_its_own_threshold():
    subjects, thresholds = {"dog": 0.8, "cat": 0.8}, {"water": 0.95, "dog": 0.7, "cat": 0.9}
    evidence = Evidence(np.ones(4), {"water": 0.9}, subjects=subjects, thresholds=thresholds)
    assert evidence.keywords == ("dog",)


@pytest.mark.parametrize(("category", "keywords"), [("monuments", ()), ("receipts", ("receipts",))])
def test_a_picture_with_no_up_gets_only_a_taught_category(category, keywords):
    assert Evidence(np.ones(4), {category: 0.9}, has_up=0).keywords == keywords
