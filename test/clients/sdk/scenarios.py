"""What users do with Kubeflow's SDK. `scenarios.py NAME JSON` calls one, and prints what it saw as JSON."""

import contextlib
import json
import os
import sys
import time

from kubeflow.training import TrainingClient, constants, models
from kubernetes.client import V1Container, V1ObjectMeta, V1PodSpec, V1PodTemplateSpec

client = TrainingClient(config_file=os.environ["KUBECONFIG"], namespace="default")

REPLICA_FIELDS = {
    "PyTorchJob": "pytorch_replica_specs",
    "TFJob": "tf_replica_specs",
    "XGBoostJob": "xgb_replica_specs",
    "PaddleJob": "paddle_replica_specs",
    "JAXJob": "jax_replica_specs",
    "MPIJob": "mpi_replica_specs",
}


def build(kind, name, replicas, script, suspend=None):
    container = V1Container(
        name=constants.JOB_PARAMETERS[kind]["container"],
        image="busybox:1",
        command=["sh", "-c", script],
    )
    pod = V1PodSpec(containers=[container], termination_grace_period_seconds=1)
    specs = {
        role: models.KubeflowOrgV1ReplicaSpec(
            replicas=count, restart_policy="Never", template=V1PodTemplateSpec(spec=pod)
        )
        for role, count in replicas.items()
    }
    spec = getattr(models, f"KubeflowOrgV1{kind}Spec")(
        run_policy=models.KubeflowOrgV1RunPolicy(suspend=suspend), **{REPLICA_FIELDS[kind]: specs}
    )
    return getattr(models, f"KubeflowOrgV1{kind}")(
        api_version=constants.API_VERSION, kind=kind, metadata=V1ObjectMeta(name=name), spec=spec
    )


def wait(name, condition="Succeeded"):
    return client.wait_for_job_conditions(name, expected_conditions={condition}, polling_interval=0.5)


def until(check):
    for _ in range(600):
        if check():
            return
        time.sleep(0.5)
    raise TimeoutError(f"Gave up on line {check.__code__.co_firstlineno}")


def states(name):
    job = client.get_job(name)
    names = ("created", "running", "restarting", "succeeded", "failed")
    return [state for state in names if getattr(client, f"is_job_{state}")(job=job)]


def listed():
    return [job.metadata.name for job in client.list_jobs()]


def all_started(name, count):
    pods = client.get_job_pods(name)
    return len(pods) == count and all(pod.status.phase != "Pending" for pod in pods)


def delete(name):
    client.delete_job(name)
    until(lambda: not client.get_job_pod_names(name))


def from_object(kind, replicas, gate):
    """The replicas run until a file appears, so that Running can be seen."""
    client.job_kind, name = kind, kind.lower()
    wait_at_gate = f"until [ -e {gate['inPods']}/{name} ]; do sleep 1; done"
    client.create_job(build(kind, name, replicas, f'echo "hello from $HOSTNAME"; {wait_at_gate}'))
    wait(name, "Running")
    until(lambda: all_started(name, sum(replicas.values())))
    until(lambda: all(client.get_job_logs(name, is_master=False)[0].values()))
    seen = {
        "listed": listed(),
        "whileRunning": states(name),
        "pods": client.get_job_pod_names(name),
        "defaultLogs": client.get_job_logs(name)[0],
        "workerLogs": client.get_job_logs(name, is_master=False, replica_type="worker", replica_index=1)[0],
    }
    open(os.path.join(gate["onHost"], name), "x").close()
    status = wait(name).status
    seen.update(atEnd=states(name), isTimed=status.start_time <= status.completion_time)
    delete(name)
    return {**seen, "listedAfterDelete": listed()}


def all_reduce(parameters):
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    total = torch.tensor(parameters["base"] ** dist.get_rank())
    dist.all_reduce(total)
    print(f"rank {dist.get_rank()} of {dist.get_world_size()}: sum {total.item()}", flush=True)
    dist.barrier()
    dist.destroy_process_group()


def from_function():
    name = "function"
    client.create_job(name=name, train_func=all_reduce, parameters={"base": 10}, num_workers=2, num_procs_per_worker=1)
    until(lambda: any(pod.status.phase != "Pending" for pod in client.get_job_pods(name, is_master=True)))
    followed, _ = client.get_job_logs(name, follow=True)
    wait(name)
    logs, events = client.get_job_logs(name, is_master=False, verbose=True)
    delete(name)
    return {"followed": followed, "logs": logs, "events": events}


def failure():
    name = "failure"
    client.create_job(build("PyTorchJob", name, {"Master": 1}, "echo no data; exit 3"))
    try:
        wait(name)
        error = None
    except RuntimeError as raised:
        error = str(raised)
    seen = {
        "error": error,
        "states": states(name),
        "message": client.get_job_conditions(name)[-1].message,
        "logs": client.get_job_logs(name)[0],
    }
    delete(name)
    return seen


def update():
    """Reads a job into the SDK's model, and writes all of it back."""
    name = "update"
    job = build("PyTorchJob", name, {"Master": 1}, "echo resumed", suspend=True)
    job.metadata.annotations = {"muster/restart-scope": "job"}
    client.create_job(job)
    job = wait(name, "Created")
    held = {"state": job.status.conditions[-1].type, "pods": client.get_job_pod_names(name)}
    job.spec.run_policy.suspend = False
    job.metadata.resource_version = None
    client.update_job(job, name)
    seen = {"held": held, "annotations": wait(name).metadata.annotations, "logs": client.get_job_logs(name)[0]}
    delete(name)
    return seen


def invalid():
    try:
        client.create_job(build("PyTorchJob", "invalid", {"Master": 2}, "true"))
        error = None
    except RuntimeError as raised:
        error = str(raised)
    return {"error": error, "listed": listed()}


def enqueue(namespace, queue):
    client.namespace = namespace
    client.create_job(name="sdk", base_image="trainer:1", resources_per_worker={"gpu": 1}, queue_name=queue)
    until(lambda: client.get_job_pod_names("sdk"))
    return {"pods": client.get_job_pod_names("sdk")}


if __name__ == "__main__":
    # Following logs prints them.
    with contextlib.redirect_stdout(sys.stderr):
        result = globals()[sys.argv[1]](**json.loads(sys.argv[2]))
    json.dump(result, sys.stdout)
