"""The encoder member as `encoder.name` asks for it. Model folders store this name."""

from lgda_core.models.encoder.record import ENCODER_FILES
from lgda_core.models.members.encoder import EncoderMember


class PretrainedMember(EncoderMember):
    files = ENCODER_FILES["pretrained"]
    input_name = "pieces"


MEMBER = PretrainedMember
