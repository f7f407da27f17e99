import json
import subprocess
import sys

import numpy as np
import pytest

from lgda_core.prediction.exporting.export import export_model
from lgda_core.text.treebank import RULES_VERSION, TreebankTokenizer
from tests.saved_models import saved_model

TEXTS = ["superb", "sup&#101;rb", "sup\0erb", "aw\ufeffful 👍🏽"]


@pytest.mark.parametrize("rules", [2, RULES_VERSION])
def test_an_export_cuts_texts_as_its_model_does(tmp_path, rules):
    model = saved_model()
    model.tokenizer = TreebankTokenizer(rules)
    export_model(model, tmp_path)
    program = f"import predict; print(predict.predict_proba({TEXTS!a}).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    expected = model.predict_proba(TEXTS)
    np.testing.assert_allclose(json.loads(printed), expected, atol=1e-4)
    assert np.allclose(expected[:3], expected[0]) == (rules > 2)
