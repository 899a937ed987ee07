from shotlab.core.output_folder import OutputFolder


def test_files_of_an_interrupted_summary_are_not_taken_for_the_users(tmp_path):
    OutputFolder(tmp_path).write("ranks.csv", b"first")
    assert OutputFolder(tmp_path).write("ranks.csv", b"second") == tmp_path / "ranks.csv"
