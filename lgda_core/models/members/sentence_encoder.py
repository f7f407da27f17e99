"""The encoder member as `auto.sentence_encoder` asks for it. Model folders store this name."""

from lgda_core.models.encoder.record import ENCODER_FILES
from lgda_core.models.members.encoder import EncoderMember


class SentenceEncoderMember(EncoderMember):
    files = ENCODER_FILES["sentence_encoder"]
    input_name = "sentence_pieces"
    occlusion_suits = 50


MEMBER = SentenceEncoderMember
