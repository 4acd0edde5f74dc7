"""`make speed`: times the optimized code and the plain loop in alternating rounds."""

import argparse
import multiprocessing
import re
from statistics import median

import commands
import networks
import steps
import timing
import torch

from osrbench.training.devices import get_autocast_dtype, get_device_name

ROUND_COUNT = 3
WARP_AND_COLOR = {"warp": 0.2, "color": 0.4}
TIMING_GROUPS = commands.TIMING_GROUPS | {
    "steps": steps.time_steps,
    "summaries": steps.time_reports,
}


def measure_rounds(setups, *arguments):
    """Run each setup in its own process. Return each round's results, without a warm-up round."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["networks", "torch._dynamo"])
    connections, workers = [], []
    for setup in setups:
        connection, worker_connection = context.Pipe()
        worker_arguments = (worker_connection, setup, *arguments)
        workers.append(context.Process(target=networks.serve_rounds, args=worker_arguments))
        workers[-1].start()
        worker_connection.close()
        connections.append(connection)

    def run_round(connection):
        connection.send(True)
        return connection.recv()

    rounds = [list(map(run_round, connections)) for _ in range(1 + ROUND_COUNT)]
    for connection, worker in zip(connections, workers, strict=True):
        connection.send(False)
        worker.join()
    return rounds[1:]


def format_comparison(name, rounds):
    plain_rates = [plain.images_per_second for plain, _ in rounds]
    tuned_rates = [tuned.images_per_second for _, tuned in rounds]
    ratios = [tuned / plain for plain, tuned in zip(plain_rates, tuned_rates, strict=True)]
    rates = f"{median(plain_rates):,.0f} | {median(tuned_rates):,.0f}"
    ratio = f"{median(ratios):.2f}× ({min(ratios):.2f}–{max(ratios):.2f})"
    return f"| {name} | {rates} | {ratio} | {rounds[-1][1].peak_megabytes:,.0f} |"


def iter_network_cases():
    """Yield each case's name, its plain and tuned setup functions, and their arguments."""
    setups = networks.set_up_plain_training, networks.set_up_tuned_training
    for name, reference in networks.read_training_references().items():
        for index, stage in enumerate(networks.create_model(reference).stages()):
            yield f"train {name}: {stage.name}", setups, (reference, index, 32, "paper")
    yield "train softmax, 64 px", setups, (networks.SOFTMAX, 0, 64, "paper")
    for recipe in ("fast", "strong"):
        yield f"train softmax, recipe {recipe}", setups, (networks.SOFTMAX, 0, 32, recipe)
    setups = networks.set_up_plain_augmentation, networks.set_up_tuned_augmentation
    yield "augment, recipe strong", setups, ({},)
    yield "augment, with warp and color too", setups, (WARP_AND_COLOR,)
    setups = networks.set_up_plain_inference, networks.set_up_tuned_inference
    for size in (32, 64):
        yield f"embed, {size} px", setups, (size,)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="a regular expression: train, embed, scorers, …"
    )
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, help="per round; default: 2 on a CPU, 100 on a GPU")
    options = parser.parse_args()
    device = torch.device(options.device)
    step_count = options.steps or (100 if device.type == "cuda" else 2)
    print(f"{get_device_name(device)}; {get_autocast_dtype(device)}; torch {torch.__version__}\n")
    if cases := [case for case in iter_network_cases() if re.search(options.pattern, case[0])]:
        print("| Images per second | Plain | Tuned | Ratio (range) | Tuned peak MB |")
        print("|---" * 5 + "|")
    for name, setups, arguments in cases:
        rounds = measure_rounds(setups, options.device, step_count, *arguments)
        print(format_comparison(name, rounds), flush=True)
    groups = [group for name, group in TIMING_GROUPS.items() if re.search(options.pattern, name)]
    timing.print_timings(groups)


if __name__ == "__main__":
    main()
