// A coding agent's conversation, generated from a seed.
import { random } from "../tests/support/client.js";
import * as chat from "../tests/support/dialects/chat.js";
import * as messages from "../tests/support/dialects/messages.js";

const WORDS = "value index buffer result count name path error config request items total reader line state".split(" ");

// About one byte in fifteen needs an escape, and one line in a hundred is not ASCII.
function code(roll, bytes) {
  const word = () => roll.of(WORDS);
  const lines = [
    () => `if (${word()}.${word()} === "${word()}") {`,
    () => `const ${word()} = await ${word()}(${word()}, { ${word()}: ${roll(99)} });`,
    () => `printf("${word()}: %s\\n", ${word()}->${word()});`,
    () => `// The ${word()} of each ${word()} is kept until the ${word()} ends.`,
    () => `return ${word()}["${word()}"] + ${word()};`,
    () => "}",
  ];
  let text = "";
  while (text.length < bytes)
    text += `${roll.of(["", "\t", "\t\t", "    "])}${roll(100) ? roll.of(lines)() : "// → größe ✓"}\n`;
  return text.slice(0, bytes);
}

// Each turn is a tool call and its result. A fifth of the code is in the calls' arguments.
export function conversation({ bytes, turns = Math.floor(bytes / 4000), dialect = "chat", ...fields }) {
  const build = (each) => {
    const roll = random(1);
    const parts = [{ role: "user", text: code(roll, turns ? 100 : Math.max(each, 1)) }];
    for (let turn = 0; turn < turns; turn++) {
      const id = `call_${turn}`;
      parts.push(
        { role: "assistant", text: "I will make that change, and then read the file again." },
        { role: "assistant", call: { id, name: "edit", args: { path: "src/main.c", text: code(roll, each / 5) } } },
        { role: "user", result: { id, text: code(roll, (each * 4) / 5) } },
      );
    }
    const tools = turns
      ? [{ name: "edit", description: "Edit a file", schema: { type: "object", properties: {} } }]
      : [];
    return JSON.stringify({
      model: "main",
      ...{ chat, messages }[dialect].write({ parts, tools, limit: 4096 }),
      ...fields,
    });
  };
  const [overhead, sample] = [build(0).length, bytes / (turns || 1)];
  return build((sample * (bytes - overhead)) / (Buffer.byteLength(build(sample)) - overhead));
}
