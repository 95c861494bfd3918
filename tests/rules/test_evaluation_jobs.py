"""Reading job folders."""

import pytest

from hiclaw.cli.evaluation import borrowing, jobs
from hiclaw.cli.failures import Failure

SOUND = "request: Écris à 会议.\nchecks:\n  - {name: It is there, file: a.txt}\n"
ONE_CHECK = "request: Do it.\nchecks:\n  - {name: a, %s}\n"


def job_in(folder, text=SOUND, *files):
    folder.mkdir(exist_ok=True)
    (folder / "job.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")
    return folder


def test_the_built_in_jobs_are_sound():
    assert len(jobs.load(jobs.BUILTIN, [])) == 9


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_job_reads_the_same_as_windows_saves_it(tmp_path, encoding):
    job_in(tmp_path, SOUND.replace("\n", "\r\n").encode(encoding), "files/Thumbs.db", "files/a")
    (job,) = jobs.load(tmp_path, [])
    assert (job.spec.request, list(job.files("files"))) == ("Écris à 会议.", ["a"])


@pytest.mark.parametrize(
    ("text", "files", "fault"),
    [
        ("request: [", [], "job.yaml:1: not valid YAML"),
        ("request: " + "[" * 5000, [], "nested too deeply"),
        ("#" * 300_000, [], "over 256 KiB"),
        (b"request: \xe9", [], "Save it as UTF-8"),
        ("", [], "expected fields"),
        (ONE_CHECK % "file: a, has: [a], has: [b]", [], "'has' is given twice"),
        ("request: Do it.", [], "checks: "),
        ("request: Do it.\nchecks: []", [], "checks: "),
        (SOUND.replace("request", "reqest"), [], "did you mean 'request'"),
        (ONE_CHECK % "has: [a]", [], "exactly one of run, file and text"),
        (ONE_CHECK % "run: ls, file: a", [], "exactly one of run, file and text"),
        (ONE_CHECK % "text: final", [], "text needs has or lacks"),
        (ONE_CHECK % "file: a, has: ['(']", [], "is not a regular expression"),
        (SOUND + "person: {approves: [write_back]}", [], "not 'write_back'"),
        (SOUND + "repo: {name: shop}", [], "needs both files in repo/"),
        (SOUND, ["repo/a.py"], "needs both files in repo/"),
        (SOUND, ["file/a.csv"], "nothing uses file/"),
        (SOUND, ["files/deep/a.csv"], "no folder"),
        (SOUND + "then: [{when: idle}]", [], "give say, attach"),
        (SOUND + "then: [{attach: later/a}]", [], "no such file"),
        (SOUND + "then: [{attach: /etc/hostname}]", [], "cannot give away"),
        (SOUND + "then: [{attach: //etc/hostname}]", [], "cannot give away"),
        (SOUND + "then: [{knowledge: ..}]", [], "cannot give away"),
        (SOUND + "then: [{knowledge: .}]", [], "cannot give away"),
        (SOUND + "then: [{knowledge: ./checks}]", ["checks/a"], "cannot give away"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_malformed_job_is_refused_with_its_cause(tmp_path, text, files, fault):
    with pytest.raises(Failure, match=fault):
        jobs.load(job_in(tmp_path, text, *files), [])


def test_a_link_cannot_send_another_file_to_the_model(tmp_path):
    folder = job_in(tmp_path / "job", SOUND, "files/a")
    (tmp_path / "private").write_text("x")
    (folder / "files" / "b").symlink_to(tmp_path / "private")
    with pytest.raises(Failure, match="files/b is a link"):
        jobs.load(folder, [])


def test_all_faults_of_a_folder_are_named_and_one_job_can_be_picked(tmp_path):
    job_in(tmp_path / "good")
    job_in(tmp_path / "bad", "request: x")
    job_in(tmp_path / "misnamed").joinpath("job.yaml").rename(tmp_path / "misnamed" / "job.yml")
    with pytest.raises(Failure, match=r"bad/job.yaml: checks.*\n.*Rename job.yml"):
        jobs.load(tmp_path, [])
    with pytest.raises(Failure, match=r"no job 'god'\. Jobs: .*good"):
        jobs.load(tmp_path, ["god"])
    assert [job.name for job in jobs.load(tmp_path, ["good", "good"])] == ["good"]


def test_no_setting_that_leads_to_an_installation_is_borrowed(monkeypatch):
    theirs = ["HICLAW_DATABASE_URL", "HICLAW_MATRIX_URL", "hiclaw_fs_bucket", "HICLAW_YOLO"]
    theirs += ["HICLAW_SMTP_HOST", "HICLAW_ENV_FILE", "OTEL_EXPORTER_OTLP_ENDPOINT"]
    borrowed = ["HICLAW_LLM_API_KEY", "HICLAW_MODEL_TIMEOUT", "HICLAW_SANDBOX_IMAGE", "no_proxy"]
    for name in theirs + borrowed:
        monkeypatch.setenv(name, "given")
    assert {name for name, value in borrowing.environment().items() if value == "given"} == {
        *borrowed
    }
