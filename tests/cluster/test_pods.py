"""The Pod backend, with the rights that the chart grants, where only restricted Pods may run."""

import asyncio
import secrets
import shutil
from contextlib import aclosing, asynccontextmanager

import pytest
import yaml

from hiclaw.domain import blueprints
from hiclaw.domain.blueprints import Blueprint, Layer
from hiclaw.domain.errors import CannotStart
from hiclaw.kube.client import Client
from hiclaw.kube.pod_specs import NOBODY, SANDBOXES
from hiclaw.kube.pods import Pods
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.sandbox.stream import SandboxLost
from hiclaw.settings import Settings
from tests.cluster.support import IMAGES, VALUES, Namespace, until
from tests.sandbox.conformance import Conformance, fails, said

TEMPLATE = VALUES["sandbox"]["podTemplate"]


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Namespace(f"pods-{secrets.token_hex(3)}")
    space.kubeconfig = space.as_the_server(tmp_path_factory.mktemp("rights"))
    return space


@asynccontextmanager
async def backend(space, folder, template=TEMPLATE, **more):
    (path := folder / "template.yaml").write_text(yaml.safe_dump(template))
    settings = Settings(
        data_dir=folder, sandbox_image=IMAGES["sandbox"], k8s_pod_template=path, **more
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", space.kubeconfig)
        client = await Client.open(space.name)
    async with aclosing(client):
        sandboxes = Sandboxes(Pods(client, settings))
        try:
            yield sandboxes
        finally:
            await sandboxes.close()
    assert all("deletionTimestamp" in pod["metadata"] for pod in space.pods(SANDBOXES))


@pytest.fixture
async def sandboxes(space, tmp_path):
    async with backend(space, tmp_path) as sandboxes:
        yield sandboxes


class TestPods(Conformance):
    async def test_a_command_that_ends_every_python_spares_the_guest(self, sandboxes):
        """Only an init is safe from SIGKILL, and in a Pod the guest is not the init."""
        sandbox = await sandboxes.start()
        assert await said(sandbox, "pkill python; sleep 0.1; echo well") == "well\n"
        with pytest.raises(SandboxLost):
            await sandbox.run("kill -9 $PPID; sleep 20", "/", {}, 60)


async def test_the_template_shapes_a_pod_but_cannot_loosen_it(space, tmp_path):
    worker = TEMPLATE["spec"]["containers"][0] | {"env": [{"name": "SITE", "value": "north"}]}
    worker["securityContext"] = {"privileged": True, "readOnlyRootFilesystem": False}
    template = {
        "metadata": {"labels": {"tier": "template", "site": "north"}, "annotations": {"a": "b"}},
        "spec": {"containers": [worker], "hostNetwork": True, "automountServiceAccountToken": True},
    }
    spec = {"labels": {"tier": "spec", "hiclaw.io/component": "server"}}
    spec["resources"] = {"limits": {"cpu": "0.5", "memory": "1Gi"}, "requests": {"memory": "200Mi"}}
    async with backend(space, tmp_path, template) as sandboxes:
        sandbox = await sandboxes.start(blueprints.from_spec("ann", spec))
        (pod,) = space.pods("hiclaw.io/worker=ann")
        assert await said(sandbox, "echo $SITE $(whoami) TOP-SECRET") == "north nobody TOP-SECRET\n"
        assert await fails(sandbox, "ls /var/run/secrets/kubernetes.io")
        assert space.kubectl("logs", pod["metadata"]["name"]) == ""
    labels = pod["metadata"]["labels"]
    assert (labels["tier"], labels["site"], pod["metadata"]["annotations"]["a"]) == (
        "spec",
        "north",
        "b",
    )
    policy = yaml.safe_load_all(
        space.helm("template", "-s", "templates/sandbox.yaml", values=VALUES)
    )
    denial = next(one["spec"] for one in policy if one["kind"] == "NetworkPolicy")
    assert denial.pop("podSelector")["matchLabels"].items() <= labels.items()
    assert denial == {"policyTypes": ["Ingress", "Egress"]}
    resources = pod["spec"]["containers"][0]["resources"]
    assert (
        blueprints.quantity(resources["limits"]["memory"]) == sandbox.blueprint.limits.hard_memory
    )
    assert (resources["limits"]["cpu"], resources["requests"]["memory"]) == ("500m", "200Mi")


@pytest.mark.parametrize(
    ("blueprint", "cause"),
    [
        (Blueprint(image="localhost/absent:1"), "localhost/absent:1: ErrImageNeverPull"),
        (Blueprint(image=IMAGES["minio"]), "python3"),
        (Blueprint(labels={"note": "two words"}), 'Invalid value: "two words"'),
    ],
)
async def test_what_keeps_a_pod_from_starting_is_named(sandboxes, blueprint, cause):
    with pytest.raises(SandboxLost, match=cause):
        await sandboxes.start(blueprint)


async def test_a_misspelt_template_is_refused(space, tmp_path):
    async with backend(space, tmp_path, {"spec": {"nodeSelecter": {"a": "b"}}}) as sandboxes:
        with pytest.raises(SandboxLost, match="nodeSelecter"):
            await sandboxes.start()


async def test_a_pod_ends_when_its_server_hangs_up(space, sandboxes):
    sandbox = await sandboxes.start(Blueprint("left"))
    await said(sandbox, "sleep 600 >&- 2>&- &")
    await sandboxes.backend._client.aclose()

    def has_ended():
        return space.pods("hiclaw.io/worker=left")[0]["status"]["phase"] == "Succeeded"

    await asyncio.to_thread(until, has_ended, 60)  # the loop has a connection to close
    sandboxes.backend._client = await Client.open(space.name)
    await sandboxes.close()
    await sandboxes.backend._client.aclose()


async def test_a_repository_in_a_layer_is_the_users_own(sandboxes, tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/a").touch()
    layers = (Layer(str(tmp_path / "tree"), "/root/work", writable=True),)
    sandbox = await sandboxes.start(Blueprint(layers=layers))
    assert await said(sandbox, "git init -q; git status --short") == "?? a\n"


async def test_a_runtime_on_the_shared_claim_is_mounted_and_not_copied(space, tmp_path):
    space.add_volume(tmp_path / "runtimes", "ReadWriteMany")
    wanted = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "shelf"}}
    space.apply(claim | {"spec": wanted | {"storageClassName": "local"}})
    (kit := tmp_path / "runtimes/kit").mkdir(0o700)
    shutil.chown(kit, NOBODY)
    layers = (Layer(str(kit), "/opt/runtime"),)
    async with backend(space, tmp_path, k8s_runtimes_claim="shelf") as sandboxes:
        sandbox = await sandboxes.start(Blueprint(layers=layers))
        (kit / "later").write_text("seen")
        assert await said(sandbox, "cat /opt/runtime/later") == "seen"
        assert await fails(sandbox, "touch /opt/runtime/planted")


async def test_no_start_where_the_network_policy_is_not_enforced(tmp_path):
    space = Namespace("unenforced")
    space.kubeconfig = space.as_the_server(tmp_path)
    async with backend(space, tmp_path) as sandboxes:
        with pytest.raises(CannotStart, match="does not enforce"):
            await sandboxes.backend.open()
    async with backend(space, tmp_path, k8s_allow_open_network=True) as sandboxes:
        await (await sandboxes.backend.open()).close()
    space.kubectl("delete", "namespace", space.name, "--wait=false")
