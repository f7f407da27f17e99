"""These need a GPU, and no library but torch, numpy, pyarrow, safetensors and pytest.

Two need transformers too, and one of them scikit-learn.
"""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from lgda_core.prediction.classifier import Predictor
from lgda_core.training.loop.cuda_graphs import GraphedStep, round_width
from tests.corpus import planted_rows, tagged_rows
from tests.tiny_encoder import QUICK_ENCODER, write_encoder
from tests.training_data import make_step, train_in

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    # cuDNN warns when it has to copy weights into its own layout.
    pytest.mark.filterwarnings("error:RNN module weights"),
]
CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
LIGHT = {"model.light": True, "train.optimizer": "adamw", "train.vector_epsilon": 1e-4}
every_model = pytest.mark.parametrize("model", ["lgda", "msapa"])


def weights_of(step):
    return [weights.detach().cpu() for weights in step.network.parameters()]


def gradient_of(step):
    return torch.cat([weights.grad.flatten().cpu() for weights in step.network.parameters()])


@every_model
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.005), ("bfloat16", 0.1)])
def test_loss_and_gradient_equal_the_cpus_under_more_padding(model, precision, tolerance):
    on_cpu, on_gpu = make_step(model, CPU), make_step(model, CUDA, precision=precision)
    expected = on_cpu.accumulate_gradients(torch.arange(16), 12)
    ours = on_gpu.accumulate_gradients(torch.arange(16, device=CUDA), 24)
    assert ours.item() == pytest.approx(expected.item(), rel=tolerance)
    error = (gradient_of(on_gpu) - gradient_of(on_cpu)).norm()
    assert error < tolerance * gradient_of(on_cpu).norm()


@every_model
@pytest.mark.parametrize("adversarial", [0, 1])
def test_replayed_graphs_end_at_the_weights_of_plain_steps(model, adversarial):
    plain, captured = (make_step(model, CUDA, adversarial=adversarial) for _ in range(2))
    graphed, start = GraphedStep(captured), weights_of(plain)
    for number in range(12):
        rows, width = torch.arange(number, number + 8, device=CUDA), (12, 20)[number % 2]
        for step in (plain, captured):
            step.set_learning_rate(0.01 / (1 + number))
        plain(rows, round_width(width))
        graphed(rows, width)
    assert_close(captured.loss_sum, plain.loss_sum)
    assert_close(weights_of(captured), weights_of(plain), atol=1e-4, rtol=0)
    assert not torch.allclose(weights_of(plain)[1], start[1], atol=1e-3)


@every_model
def test_a_step_never_waits_for_the_device(model):
    step, rows = make_step(model, CUDA), torch.arange(8, device=CUDA)
    step(rows, 12)
    first_loss = step.loss_sum.item()
    torch.cuda.set_sync_debug_mode("error")
    try:
        step(rows, 12)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert step.loss_sum.item() > first_loss


@every_model
@pytest.mark.parametrize("light", [False, True])
def test_a_model_trained_on_the_gpu_learns_and_predicts_the_same_on_a_cpu(tmp_path, model, light):
    report = train_in(tmp_path, model, CUDA, LIGHT if light else {})
    assert report["device"] == "cuda"
    assert report["best"]["score"] > 0.95
    texts = [row["text"] for row in planted_rows(20, seed=1) + tagged_rows(20, seed=1)]
    on_gpu = Predictor(tmp_path / "model", "cuda").predict_proba(texts)
    on_cpu = Predictor(tmp_path / "model", "cpu").predict_proba(texts)
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.005)


def test_a_pretrained_encoder_is_fine_tuned_on_the_gpu(tmp_path):
    changes = QUICK_ENCODER | {"encoder.name": str(write_encoder(tmp_path / "encoder"))}
    assert train_in(tmp_path, "lgda", CUDA, changes)["best"]["score"] > 0.95
    texts = [row["text"] for row in planted_rows(20, seed=1)]
    on_gpu, on_cpu = (Predictor(tmp_path / "model", device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.predict_proba(texts), on_cpu.predict_proba(texts), atol=0.005)


def test_a_sentence_encoder_is_fine_tuned_on_the_gpu(tmp_path):
    encoder = str(write_encoder(tmp_path / "encoder"))
    changes = {"auto.sentence_encoder": encoder, "auto.network": False}
    report = train_in(tmp_path, "auto", CUDA, changes)
    (alone,) = (each for each in report["choice"]["candidates"] if each["parts"][0] != "linear")
    assert (report["device"], alone["score"] > 0.8) == (CUDA.type, True)


def test_a_run_stopped_on_the_gpu_goes_on_there(tmp_path):
    def interrupt(done, total, note, check):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_in(tmp_path, "lgda", CUDA, progress=interrupt)
    report = train_in(tmp_path, "lgda", CUDA)
    assert report["resumed_at_step"] > 0
    assert report["best"]["score"] > 0.95


def test_out_of_memory_takes_smaller_passes_to_the_same_loss():
    sizes = {"hidden": 256, "rows": 256, "longest": 256}
    rows = torch.arange(256, device=CUDA)
    roomy = make_step("lgda", CUDA, **sizes)
    for _ in range(3):
        roomy(rows, 256)
    expected = roomy.loss_sum.item()
    del roomy

    cramped, passes = make_step("lgda", CUDA, **sizes), []
    cramped.network.embedding.register_forward_pre_hook(
        lambda _, inputs: passes.append(len(inputs[0]))
    )
    graphed = GraphedStep(cramped)
    allowed = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        for _ in range(3):
            graphed(rows, 256)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert passes[0] == 256 > passes[-1]
    assert cramped.loss_sum.item() == pytest.approx(expected, rel=0.002)
