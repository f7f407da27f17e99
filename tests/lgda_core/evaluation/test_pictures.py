from matplotlib import font_manager

from lgda_core.evaluation import pictures
from lgda_core.evaluation.fonts import find_fonts
from lgda_core.label_matrix import LabelMatrix
from lgda_core.label_scheme import LabelScheme


def test_a_font_of_the_system_draws_what_the_default_cannot(monkeypatch):
    stix = font_manager.findfont("STIXGeneral")  # It comes with matplotlib, and has a script g.
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [__file__, stix])
    assert find_fonts("a ℊ 猫") == (["DejaVu Sans", "STIXGeneral"], {"猫"})


def test_a_label_with_no_font_is_numbered_and_one_with_no_row_is_kept(monkeypatch, tmp_path):
    figures = []
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    monkeypatch.setattr(pictures, "save_figure", lambda figure, path: figures.append(figure))
    labels = ["late", "紛失", "rare"]
    rows = LabelMatrix.of([["late"]] * 4 + [["紛失"]] * 3, labels)
    pictures.draw_confusion(rows, rows, labels, LabelScheme(), tmp_path / "a.png")
    axes = figures[0].axes[0]
    assert [name.get_text() for name in axes.get_yticklabels()] == ["late", "#2", "rare"]
    assert "no font" in axes.get_title()
    assert [text.get_text() for text in axes.texts] == ["4", "3", "no held-out row"]
