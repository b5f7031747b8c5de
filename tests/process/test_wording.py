"""The setting `keywords`, from the settings file to the photo."""

import pytest

from dcmd.base.errors import DcmdError
from dcmd.config import Config, load_config
from dcmd.process.pipeline import Pipeline
from dcmd.process.wording import Wording
from tests.process.scenes import shoot, shown


@pytest.fixture
def setting(tmp_path):
    def setting(text):
        (tmp_path / "dcmd.yaml").write_text(f"keywords: {text}")
        return load_config(tmp_path / "dcmd.yaml").keywords

    return setting


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("true", ("dog", "beach", "people")),
        ("no", ()),
        ("[Dog, people]", ("dog", "people")),
        ("[people, dog: Hund]", ("Hund", "people")),
        ("{dog: Hund, people: false}", ("Hund", "beach")),
        ("{dog: Ferien, beach: Ferien}", ("Ferien", "people")),
    ],
)
def test_it_chooses_and_renames(setting, text, words):
    assert Wording(setting(text)).words(["dog", "beach", "other", "people"]) == words


def test_a_misspelt_name_is_refused(setting):
    with pytest.raises(DcmdError, match="did you mean beach"):
        Wording(setting("[baech]")).check(["dog", "beach"])


def test_a_new_wording_replaces_dcmds_old_keyword(run, card, setting):
    photo = shoot(card / "a.jpg")
    run(photo)
    outcome = run(photo, keywords=setting("{mountains: 'Berge & <Täler>'}"))
    assert (outcome.keyword, outcome.removed_keywords) == ("Berge & <Täler>", ("mountains",))
    assert shown(photo)[1] == ("Berge & <Täler>",)


def test_a_misspelt_keyword_stops_dcmd_before_any_photo(setting, tmp_path):
    with pytest.raises(DcmdError, match="did you mean water"):
        Pipeline(Config(state_dir=tmp_path, keywords=setting("[wter]")), dry_run=True)
