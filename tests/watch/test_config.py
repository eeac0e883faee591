from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.core.errors import EmberwatchError
from emberwatch.watch.addresses import Address
from emberwatch.watch.config import load_config

CAMERA = '[[camera]]\nname = "a"\nsource = "rtsp://me:s3cret@127.0.0.1/x"\n'


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_password_survives_and_is_never_shown(password):
    address = Address.parse(f"rtsp://me:{quote(password, safe='')}@127.0.0.1:554/a?key=s3cret")
    assert address.password == password and Address.parse(address.url(with_login=True)) == address
    assert str(address) == "rtsp://127.0.0.1:554" and "s3cret" not in repr(address)


def test_passwords_may_be_typed_plainly_or_come_from_the_environment(tmp_path, monkeypatch):
    assert Address.parse("http://me:p@ss/#1@localhost/a").password == "p@ss/#1"
    assert Address.parse("http://localhost:81/a@b").host == "localhost"
    monkeypatch.setenv("SECRET", "50%41@")
    (tmp_path / "w.toml").write_text(CAMERA.replace("s3cret", "${SECRET}").replace("name", "Name"), "utf-8-sig")
    first, second = load_config(tmp_path / "w.toml", ["http://me:s3cret@127.0.0.1:81/?pwd=s3cret"], every_s=7).camera
    assert (first.source.password, first.every_s, second.name) == ("50%41@", 7, "127.0.0.1:81")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAMERA + "evry_s = 1", "camera 1 evry_s: Extra inputs"),
        (CAMERA + "ignore = [[10, 20, 300, 400]]", "as shares of the picture"),
        (CAMERA + CAMERA, "two cameras are named 'a'"),
        (CAMERA.replace("rtsp", "ftp"), "must start with rtsp://"),
        (CAMERA.replace("rtsp://", ""), "there is no file or folder;"),
        (CAMERA.replace("127.0.0.1", "127.0.0.1:port"), "not of the form"),
        (CAMERA.replace("s3cret", "${UNSET_USER}"), "UNSET_USER is not set"),
        (CAMERA.replace('x"', "x"), "not valid TOML.*line 3"),
        ("", "nothing to watch"),
    ],
)
def test_a_fault_is_named_without_the_password(text, message, tmp_path):
    (tmp_path / "w.toml").write_text(text)
    with pytest.raises(EmberwatchError, match=message) as caught:
        load_config(tmp_path / "w.toml")
    assert "s3cret" not in str(caught.value)
