"""These need a GPU, and no library but torch, numpy, pyarrow, safetensors and pytest.

Those with an encoder or the linear model also need transformers and scikit-learn, and
cross-validation needs all of lgda.
"""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from lgda_core.artifacts import TrainedModel
from lgda_core.prediction.classifier import Predictor
from lgda_core.selection.assemble import assemble_model
from lgda_core.training.loop.cuda_graphs import GraphedStep, round_width
from lgda_core.training.members.table import members_of
from tests.corpus import QUICK, planted_rows, tagged_rows, write_rows
from tests.tiny_encoder import QUICK_ENCODER, write_encoder
from tests.training_data import make_job, make_step, make_training_data, train_in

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


@pytest.fixture(scope="module", params=["linear", "network", "sentence_encoder"])
def one_member(request, tmp_path_factory):
    """One member of the default blend, trained on the GPU and loaded on both devices."""
    folder, name = tmp_path_factory.mktemp("member"), request.param
    changes = LIGHT | {"auto.sentence_encoder": str(write_encoder(folder / "encoder"))}
    changes |= QUICK_ENCODER | {"encoder.tuning": "all", "encoder.attention": True}
    data = make_training_data(folder / "data", "auto", changes)
    (kind,) = (kind for kind in members_of(data.settings) if kind.name == name)
    job = make_job(folder, name, data, CUDA)
    kind.fit(job)
    assemble_model(data, {name: job.out}, TrainedModel(folder))
    return [Predictor(folder / "model", device) for device in (str(CUDA), "cpu")]


def test_each_member_learns_on_the_gpu_and_answers_there_as_on_a_cpu(one_member):
    rows = planted_rows(40, seed=1)
    texts = [row["text"] for row in rows]
    on_gpu, on_cpu = (model.answer_texts([*texts, ""]) for model in one_member)
    np.testing.assert_allclose(on_gpu.probabilities, on_cpu.probabilities, atol=0.005)
    np.testing.assert_allclose(on_gpu.familiarity, on_cpu.familiarity, atol=0.01)
    assert np.mean(np.array(one_member[0].predict(texts)) == [row["label"] for row in rows]) > 0.8


@pytest.mark.parametrize("method", ["integrated", "gradient", "occlusion"])
def test_each_member_explains_on_the_gpu_as_on_a_cpu(one_member, method):
    explanations = (model.explain("the box was superb", method=method) for model in one_member)
    on_gpu, on_cpu = ([word["weight"] for word in each["words"]] for each in explanations)
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01 * np.abs(on_cpu).max())


def test_a_small_file_is_cross_validated_on_the_gpu(tmp_path):
    pytest.importorskip("gensim")
    from benchmarks.in_process import run_stages

    rows = [{"text": row["text"], "label": row["label"]} for row in planted_rows(150)]
    encoder = str(write_encoder(tmp_path / "encoder"))
    choices = QUICK | {"auto.sentence_encoder": encoder, "auto.network": True}
    (tmp_path / "run").mkdir()
    data = write_rows(tmp_path / "rows.jsonl", rows)
    scores = run_stages(data, choices, str(CUDA), tmp_path / "run").scores
    assert scores["measured_on"] == "cross-validation"
    assert scores["metrics"]["accuracy"] > 0.9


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
