"""Parsing only: nothing here connects."""

from urllib.parse import quote, urlsplit

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from emberwatch.watch.addresses import Address, from_environment

seeded = settings(derandomize=True, deadline=None, max_examples=200)
ANY_TEXT = st.text(st.characters(codec="utf-8"), min_size=1)
AWKWARD = st.lists(st.sampled_from([*"@@//?#:!.", "a", "b.c", "2024", "81"]), max_size=7).map("".join)
PLACES = st.sampled_from(["127.0.0.1", "127.0.0.1:554", "localhost", "[::1]", "[::1]:81"])
RESTS = st.just("") | st.tuples(st.sampled_from("/?"), AWKWARD).map("".join)


@settings(seeded, max_examples=50)
@given(ANY_TEXT, ANY_TEXT)
def test_any_encoded_login_survives_and_is_never_shown(user, password):
    address = Address.parse(f"rtsp://{quote(user, safe='')}:{quote(password, safe='')}@127.0.0.1:554/a?key=s3cret")
    assert (address.user, address.password) == (user, password)
    assert Address.parse(address.url(with_login=True)) == address
    assert str(address) == "rtsp://127.0.0.1:554"
    assert "s3cret" not in repr(address)


@seeded
@given(st.none() | AWKWARD, PLACES, RESTS)
@example("2024/Fire!", "127.0.0.1:554", "/s")
@example("p", "127.0.0.1", "/snap?to=a@b.c")
def test_an_address_is_read_as_it_was_meant_or_refused_with_advice_that_works(password, place, rest):
    def written(password, rest):
        return f"http://{place}{rest}" if password is None else f"http://admin:{password}@{place}{rest}"

    try:
        address = Address.parse(written(password, rest))
    except ValueError as error:
        assert "%2F" in str(error) and "%40" in str(error)
        rest = rest.replace("@", "%40")
        mended = password and password.replace("/", "%2F").replace("?", "%3F").replace("@", "%40")
        address = Address.parse(written(mended, rest))
    assert (address.host_and_port, address.password, address.rest) == (place, password or "", rest)
    assert httpx.URL(address.url()).netloc.decode() == place
    assert urlsplit(address.url(with_login=True)).hostname == address.host.strip("[]")


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://admin:2024/Fire!@127.0.0.1:554/s",
        "http://admin:Fire@127.0.0.1/snap?to=a@b.c",
        "http://admin:Fire@127.0.0.1:99999/my snap?to=a@b.c",
        "http://admin:p@ss/#Fire@127.0.0.1/a",
    ],
)
def test_an_ambiguous_address_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match="two ways") as caught:
        Address.parse(text)
    assert not any(part in str(caught.value) for part in ("admin", "2024", "Fire", "127", "b.c"))


@pytest.mark.parametrize(
    ("text", "user", "password", "rest"),
    [
        ("rtsp://me:p@ss@localhost/a", "me", "p@ss", "/a"),
        ("rtsp://me:pa/s?s#1@localhost", "me", "pa/s?s#1", ""),
        ("rtsp://me:p@ss:w/rd 100%@localhost/a", "me", "p@ss:w/rd 100%", "/a"),
        ("RTSP://me@example.org:2024@localhost/a", "me@example.org", "2024", "/a"),
        ("http://localhost/cgi?user=me&password=p@ss", "", "", "/cgi?user=me&password=p@ss"),
        (" https://localhost/hook/1f@2e/in\n", "", "", "/hook/1f@2e/in"),
    ],
)
def test_an_address_with_one_reading_may_be_typed_plainly(text, user, password, rest):
    address = Address.parse(text)
    assert (address.host, address.user, address.password, address.rest) == ("localhost", user, password, rest)


def test_a_percent_sign_that_would_spoil_the_password_is_refused():
    with pytest.raises(ValueError, match="%25"):
        Address.parse("rtsp://me:100%effort@localhost")


@seeded
@given(AWKWARD | st.just("50%41@"))
def test_a_password_from_the_environment_is_never_ambiguous(password):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SECRET", password)
        address = Address.parse(from_environment("rtsp://me:${SECRET}@127.0.0.1/a"))
    assert (address.host, address.password) == ("127.0.0.1", password)
