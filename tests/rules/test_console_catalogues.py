"""Every string of the console has its Chinese, with the same parameters."""

import json
import re

from hiclaw.console import pages

STRING = r'"(?:[^"\\\n]|\\.)*"'
COMMENT = re.compile(r"^\s*(//|/?\*).*", re.MULTILINE)
CALL = re.compile(rf"\bt\(\s*({STRING})|\btn\([^\"]+{STRING},\s*({STRING})")


def english():
    sources = [*pages.FOLDER.glob("static/js/**/*.js"), *pages.FOLDER.glob("templates/*")]
    calls = (
        call for source in sources for call in CALL.findall(COMMENT.sub("", source.read_text()))
    )
    places = pages.NAVIGATION["places"]
    declared = {
        words for place in places for words in (place["label"], place.get("group")) if words
    }
    return declared | {json.loads(plain or plural) for plain, plural in calls}


def test_no_string_lacks_its_chinese():
    strings = english()
    assert {"Inbox", "Try again", "{count} tokens"} <= strings
    missing = sorted(strings - pages.CHINESE.keys())
    assert not missing, "\n".join(missing)


def test_a_translation_keeps_the_parameters():
    for source, translation in pages.CHINESE.items():
        assert set(re.findall(r"\{\w+\}", source)) == set(re.findall(r"\{\w+\}", translation))
