"""One rule for each cause. Several clients may trip over the same one, and the finding then names them all."""

from seatrial._core.findings import Severity
from seatrial._core.rules import register

NAME_CHARACTERS = register(
    "client.name-characters",
    Severity.WARNING,
    why="Model APIs take fewer characters in a tool's name than MCP does, and refuse every prompt while such a tool "
    "is loaded.",
    fix="Start with a letter, and use only letters, digits, _ and -.",
)
NAME_LENGTH = register(
    "client.name-length",
    Severity.WARNING,
    why="Clients cap the length of a tool's name, most of them after putting the server's name in front of it.",
    fix="Keep names within 46 characters, and under 60 together with the server's name.",
)
NAME_COLLISION = register(
    "client.name-collision",
    Severity.WARNING,
    why="Some hosts rewrite and shorten names. When two come out the same, only one of the tools can be called.",
    fix="Make the names differ in a letter or digit within their first 20 characters.",
)
PROPERTY_KEY = register(
    "client.property-key",
    Severity.WARNING,
    why="Model APIs restrict the names of parameters, and refuse every prompt over one such as `$filter` or `ids[]`.",
    fix="Name parameters with at most 64 letters, digits and _, and map them to the service's names in the handler.",
)
ROOT_KEYWORDS = register(
    "client.root-keywords",
    Severity.WARNING,
    why="Model APIs want a plain object at the root of an input schema. Hosts delete or flatten the rest.",
    fix="List every parameter under `properties`, check their combinations in the handler, and describe them in "
    "words. A union inside a property is fine.",
)
ROOT_PROPERTIES = register(
    "client.root-properties",
    Severity.INFO,
    why="The OpenAI API has been reported to refuse an input schema with no `properties`.",
    fix='Write "properties": {} for a tool with no parameters.',
)
INPUT_DIALECT = register(
    "client.input-dialect",
    Severity.WARNING,
    why="Claude validates input schemas as 2020-12 and VS Code as draft-07, whatever `$schema` says.",
    fix="Write what both dialects take: no list as `items`, and numbers in exclusiveMinimum and exclusiveMaximum.",
)
OUTPUT_DIALECT = register(
    "client.output-dialect",
    Severity.INFO,
    why="Claude's apps refused a tool whose output schema declares draft-07, as the TypeScript SDK 1 writes it. The "
    "client library takes it since July 2026; the apps were still reported in September.",
    fix="Leave $schema out of output schemas, or move to the TypeScript SDK 2.",
)
ARRAY_ITEMS = register(
    "client.array-items",
    Severity.WARNING,
    why="The OpenAI API and VS Code refuse every prompt while a tool has an array schema without `items`.",
    fix='Add "items" to each array, beside prefixItems too; "items": {} allows anything.',
)
PATTERN = register(
    "client.pattern",
    Severity.WARNING,
    why="Not every client has JavaScript's regular expressions. The OpenAI API refuses lookaround, which zod 4's "
    "email check uses, and the Python SDK cannot compile \\p{...} or (?<name>...) in an output schema.",
    fix="Use a plainer pattern, or drop it and check the value in the handler.",
)
DESCRIPTION_LENGTH = register(
    "client.description-length",
    Severity.WARNING,
    why="Hosts cut long descriptions and instructions without a word, so the model never reads the end.",
    fix="Keep each within 2,048 characters, with what matters first. Move reference text into a resource.",
)
DESCRIPTION_EMPTY = register(
    "client.description-empty",
    Severity.WARNING,
    why="Bedrock refuses every prompt while a tool's description is the empty string.",
    fix="Describe the tool.",
)
TOOL_COUNT = register(
    "client.tool-count",
    Severity.WARNING,
    why="Clients cap the tools in one request, counting those of every server together.",
    fix="Merge similar tools, or let users switch on only the groups that they need.",
)
SCHEMA_SIZE = register(
    "client.schema-size",
    Severity.WARNING,
    why="Codex shrinks an input schema of over 5,000 bytes: every parameter's description goes first, then the "
    "definitions, deep structure and unions.",
    fix="Shorten the parameters' descriptions, or split the tool.",
)
KEYWORDS_DROPPED = register(
    "client.keywords-dropped",
    Severity.INFO,
    why="Some hosts pass only part of a schema on to the model, which then breaks limits that it never saw.",
    fix="Repeat the bounds, formats and defaults that matter in the parameter's description.",
)
UNTYPED = register(
    "client.untyped",
    Severity.INFO,
    why="Codex empties the schema of a parameter with no type, so the model never reads its description. It shows the "
    "schema `true` as a string.",
    fix="Give each parameter a type, or an anyOf of the types that it takes.",
)
RECURSIVE_REF = register(
    "client.recursive-ref",
    Severity.WARNING,
    why="The Gemini API can refuse every prompt while a tool's input schema refers to itself.",
    fix="Write the structure out to the depth that is needed, or take the nested part as a free-form object.",
)
TYPE_LIST = register(
    "client.type-list",
    Severity.WARNING,
    why="Some clients take one name as a `type`, not a list of them.",
    fix='Write {"anyOf": [{"type": "string"}, {"type": "null"}]}, or make the parameter optional in place of null.',
)
OPENAI_STRICT = register(
    "client.openai-strict",
    Severity.WARNING,
    why="OpenAI's strict mode takes a small subset of JSON Schema. It is judged only under --client openai-strict.",
    fix="Require every property (allow null for optional ones), set additionalProperties: false on each object, and "
    "use no allOf, not, if or dependent keywords.",
)
GEMINI_OPENAPI = register(
    "client.gemini-openapi",
    Severity.WARNING,
    why="The Gemini API's older `parameters` field takes a subset of OpenAPI. It is judged only under --client "
    "gemini-openapi.",
    fix="Keep to type, properties, required, items, anyOf, inclusive bounds and enums of strings, or have the client "
    "use parametersJsonSchema.",
)
UNREADABLE = register(
    "client.unreadable",
    Severity.WARNING,
    why="An official SDK, and so each host built on it, cannot read or use this tool's definition. Where the "
    "server's revision forbids the same thing, a catalog finding reports it instead.",
    fix="Write {} for a schema of true, and keep to what 2025-11-25 allows while older clients may connect.",
)
