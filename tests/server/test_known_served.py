"""A glossary and a memory behind the server."""

from .conftest import serving


def test_html_and_alternatives_with_a_glossary_and_a_memory(model, tmp_path):
    (tmp_path / "terms.tsv").write_text("gato\tBichano\n")
    memory = ["Pulse <b>A</b> & B\tB & <b>A</b>, prima", "El perro ve 3 libros.\tCão: 3 tomos."]
    (tmp_path / "memory.tsv").write_text("\n".join(memory), "utf-8")
    options = ["--model", model, "--glossary", "es-pt:terms.tsv", "--memory", "es-pt:memory.tsv"]
    with serving(tmp_path, *options, "--system", "es-pt:smt", XDG_CACHE_HOME=tmp_path) as server:
        pair = {"source": "es", "target": "pt"}
        page = "<p>Pulse <a href='x'>A</a> &amp; B</p><p>Gato</p>"
        _, answer = server.ask("/translate", pair | {"q": page, "format": "html"})
        assert answer["translatedText"] == "<p>B &amp; <a href='x'>A</a>, prima</p><p>Bichano</p>"
        _, answer = server.ask(
            "/translate", pair | {"q": "El perro ve 5 libros.", "alternatives": 3}
        )
        texts = [answer["translatedText"], *answer["alternatives"]]
        assert len(texts) > 1 and all("5" in text for text in texts)
