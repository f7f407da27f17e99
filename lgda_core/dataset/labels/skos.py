"""Reads the concepts of a SKOS vocabulary as the rows of a label list."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lgda_core.errors import InputError
from lgda_core.formats.rows import clean_text, listing

# By the file's ending. JSON-LD is left out, as parsing it may fetch a context from the network.
FORMATS = {"ttl": "turtle", "nt": "nt", "rdf": "xml", "owl": "xml", "xml": "xml", "skos": "xml"}


def read_concepts(path: Path, syntax: str, language: str) -> Iterator[tuple[str, str, str, str]]:
    """Yield each current concept's URI, description, name and parent, in the order of the URIs."""
    from rdflib import OWL, RDF, SKOS, Graph, Literal, URIRef  # Slow to import.

    try:
        graph = Graph().parse(data=path.read_bytes(), format=syntax, publicID="file:///")
    except Exception as error:  # Each of rdflib's parsers has errors of its own.
        raise InputError(f"{path} cannot be read as SKOS: {error!s:.200}") from None
    concepts = {it for it in graph.subjects(RDF.type, SKOS.Concept) if isinstance(it, URIRef)}
    concepts -= set(graph.subjects(OWL.deprecated, Literal(True)))
    if not concepts:
        raise InputError(f"{path} lists no labels. Give each label the type skos:Concept.")

    def language_of(text: object) -> str:
        return (getattr(text, "language", None) or "").partition("-")[0].lower()

    languages = Counter(map(language_of, graph.objects(None, SKOS.prefLabel)))
    if language and language not in languages:
        raise InputError(
            f"{path} has no names in {language!r}. Set read.label_language to one of its "
            f"languages: {listing(languages)}."
        )
    language = language or min(
        languages, key=lambda it: (-languages[it], it != "en", it), default=""
    )

    def texts(concept: URIRef, predicate: URIRef) -> list[str]:
        found = graph.objects(concept, predicate)
        return sorted(clean_text(str(it)) for it in found if language_of(it) in (language, ""))

    for concept in sorted(concepts, key=str):
        in_any_language = sorted(map(str, graph.objects(concept, SKOS.prefLabel)))
        names = texts(concept, SKOS.prefLabel) or in_any_language
        notes = (SKOS.altLabel, SKOS.definition, SKOS.scopeNote)
        description = "; ".join(text for each in notes for text in texts(concept, each))
        broader = {*graph.objects(concept, SKOS.broader), *graph.subjects(SKOS.narrower, concept)}
        # A concept may have several broader ones, and a tree has room for one.
        parent = min(map(str, broader & concepts - {concept}), default="")
        yield str(concept), description, next(iter(names), ""), parent
