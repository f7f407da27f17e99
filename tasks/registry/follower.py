"""Keep a server on whichever version an alias points to."""

import time
from threading import Thread

from lgda.tasks.registry.loading import open_model
from lgda.tasks.registry.registered import number_of, open_registered
from lgda_core.console import say
from lgda_core.serving.batcher import Batcher, ServedModel

SECONDS_BETWEEN_LOOKS = 2


class Follower:
    def __init__(self, reference: str, device: str, workspace: str | None) -> None:
        """Load the current version, or raise. Then poll the alias in a thread."""
        self._name, _, self._alias = reference.rpartition("@")
        self._device = device
        self._workspace = workspace
        self._loaded: tuple[int, str] | None = None
        model = self._load_if_changed()
        assert model
        self.served = Batcher(model)
        Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            try:
                if model := self._load_if_changed():
                    self.served.model = model
                    say(f"Now serving version {model.version} of {model.name}.")
            except Exception as error:  # After any failure, the loaded model keeps serving.
                if not self.served.registry_fault:
                    say(f"Still serving version {self.served.model.version}. {error}")
                self.served.registry_fault = repr(error)
            else:
                self.served.registry_fault = None

    def _load_if_changed(self) -> ServedModel | None:
        with open_registered(self._name, self._workspace, to_read=True) as registered:
            version = registered.require(self._alias)
            # A model that is deleted and registered anew counts its versions from 1 again.
            wanted = (number_of(version), version.source or "")
            if wanted == self._loaded:
                return None
        model = f"{self._name}@{version.version}"
        classifier = open_model(model, self._device, self._workspace).classifier
        classifier.predict(["A model must answer once before it takes over."])
        self._loaded = wanted
        return ServedModel(classifier, self._name, number_of(version))
