from shotlab import find_copies, index_videos
from tests.support.http import status
from tests.support.libraries import clip, save


def test_the_server_answers_only_its_own_page(tmp_path, serve):
    index_videos(save(tmp_path, a=clip(1), b=clip(1) // 2), library := tmp_path / "library")
    url = serve(library)
    origin = url.rsplit("/", 2)[0]
    assert origin.startswith("http://127.0.0.1:")
    assert status(f"{url}media/0", Range="bytes=0-9") == 206
    for path in (f"{origin}/", f"{origin}/media/0", f"{url}media/2", f"{url}media/..%2Flibrary.sqlite"):
        assert status(path) == 404
    assert status(f"{url}still/2/0") == status(f"{origin}/still/0/0") == 404
    assert status(url, Host="rebound.invalid") == 400
    assert status(f"{url}decisions/0", "PUT", b"rejected") == 403
    assert status(f"{url}decisions/0", "PUT", b"rejected", Origin="http://other.invalid") == 403
    assert status(f"{url}decisions/0", "PUT", b"perhaps", Origin=origin) == 400
    assert [match.decision for match in find_copies(library).matches] == [None]
    assert status(f"{url}decisions/0", "PUT", b"accepted", Origin=origin) == 204
    assert [match.decision for match in find_copies(library, 1).matches] == ["accepted"]
