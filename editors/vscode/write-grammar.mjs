import { writeFileSync } from 'node:fs';
import { bundle } from '../../scripts/bundle.mjs';

const { outputFiles } = await bundle('editors/vscode/grammar.ts', { format: 'esm', write: false });
const { textMateGrammar } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
writeFileSync(new URL('iql.tmLanguage.json', import.meta.url), `${JSON.stringify(textMateGrammar(), null, 2)}\n`);
