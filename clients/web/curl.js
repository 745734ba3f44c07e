// A request as a command for a POSIX shell.
import { urlOf } from "./api.js";

const shellWord = (text) =>
  /^[\w@=./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

// To curl, "-" is standard input, and commas and semicolons end a name unless it is in quotes.
function formPath(name) {
  if (name === "-") return "./-";
  return /^[\w.-]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

export function curlCommand(request, hasToken) {
  return [
    "curl -sS --fail-with-body",
    ...(hasToken ? ['-H "Authorization: Bearer $SEGD_TOKEN"'] : []),
    ...Object.entries(request.parts).map(
      ([part, file]) => `-F ${shellWord(`${part}=@${formPath(file.name)}`)}`,
    ),
    shellWord(urlOf(request)),
    `-o ${shellWord(request.output)}`,
  ].join(" \\\n  ");
}
