"""Each vendor's limits and prices for batches. A server that we don't know is taken to follow OpenAI."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from harness.inputs.experiment import ModelSettings

_MB = 1_000_000


@dataclass(frozen=True)
class BatchTerms:
    has_api: bool = True
    """Whether it has files and batches as OpenAI does."""
    lines: int = 50_000
    size: int = 100 * _MB
    """The most in one file."""
    url: str = "/v1/chat/completions"
    share: float = 0.5
    """Of the list prices."""
    discounts_prefix: bool = True


_BY_PROVIDER = {
    "openai": BatchTerms(size=200 * _MB),
    "dashscope": BatchTerms(size=500 * _MB, discounts_prefix=False),
    "deepseek": BatchTerms(has_api=False, share=1),
    "ollama": BatchTerms(has_api=False, share=1),
}
_BY_DOMAIN = {
    "moonshot": BatchTerms(share=0.6),
    "bigmodel": BatchTerms(url="/v4/chat/completions"),
    "siliconflow": BatchTerms(has_api=False, lines=5000),
    "volces": BatchTerms(has_api=False),
}


def batch_terms(model: ModelSettings) -> BatchTerms:
    """With what the experiment says of them."""
    *_, domain, _ = ["", "", *(urlsplit(model.base_url or "").hostname or "").split(".")]
    terms = _BY_PROVIDER.get(model.provider or "") or _BY_DOMAIN.get(domain) or BatchTerms(has_api=bool(model.base_url))
    share = terms.share if model.price is None or model.price.batch is None else model.price.batch
    return replace(terms, lines=model.batch_lines or terms.lines, share=share)
