const INTRODUCTION = `# The standard library

<!-- Written by \`npm run docs\` from the /// comments in stdlib/. Edit those, not this page. -->

Every script can use these names, unless it gives one a meaning of its own. For an example of each, type \`:doc NAME\` in the REPL,
hover over it in an editor, or read [stdlib/](../stdlib). How they treat null and bags is part of [the language](language.md#null).
`;

/** A bar would end a table's cell, even inside a code span. */
const cell = (text) => text.replaceAll('|', '\\|');

function row({ name, parameters, doc }) {
  const [meaning] = doc.split('\n');
  return `| \`${[name, ...parameters].join(' ')}\` | ${cell(meaning)} |\n`;
}

export function standardLibraryPage(entries) {
  const sections = [...new Set(entries.map(({ section }) => section))].map((title) => {
    const rows = entries.filter(({ section }) => section === title).map(row);
    return `## ${title}\n\n| Name | Meaning |\n|---|---|\n${rows.join('')}`;
  });
  return [INTRODUCTION, ...sections].join('\n');
}
