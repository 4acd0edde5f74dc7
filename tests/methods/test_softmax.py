from support import build_training

from osrbench.methods.softmax import SoftMax


def test_classifier32_has_published_parameter_count():
    network = build_training(SoftMax).network
    assert sum(parameter.numel() for parameter in network.parameters()) == 999_104
