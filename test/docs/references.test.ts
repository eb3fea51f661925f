import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { inProject, pages } from './pages.ts';

const allPages = [...pages, 'CHANGELOG.md', 'bench/README.md', 'editors/vscode/README.md'];

const read = (file: string) => readFileSync(inProject(file), 'utf8');
const proseOf = (page: string) => read(page).replace(/^```.*?^```/gms, '');
const captured = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, part]) => part);
const codeIn = (text: string) => captured(text, /`([^`\n]+)`/g);
const linksOf = (page: string) => captured(proseOf(page).replace(/`[^`\n]*`/g, ''), /\]\((?!https?:)([^)]+)/g);

/** As GitHub derives them from the headings. */
function anchorsOf(page: string): string[] {
  return captured(proseOf(page).toLowerCase(), /^#+ (.*)/gm).map((heading) =>
    heading.replace(/[^\w -]/g, '').replaceAll(' ', '-'),
  );
}

test.each(allPages)('the links of %s lead to files and headings', (page) => {
  const broken = linksOf(page).filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? path.join(path.dirname(page), file) : page;
    return !existsSync(inProject(target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  expect(['README.md', ...linksOf('README.md')]).toEqual(expect.arrayContaining(pages));
});

test.each(pages)('the source files and folders that %s names exist', (page) => {
  const folders = ['src', 'test', 'grammar', 'stdlib', 'scripts', 'bench', 'editors', ...readdirSync(inProject('src'))];
  const named = codeIn(proseOf(page))
    .flatMap((code) => code.split(' '))
    .filter((word) => /^[\w-]+\/[\w./-]*$/.test(word))
    .filter((word) => word.endsWith('.ts') || folders.includes(word.split('/')[0]));
  const exists = (name) => ['.', 'src'].some((base) => existsSync(inProject(base, name)));
  expect(named.filter((name) => !exists(name))).toEqual([]);
});

test('the functions on the way of a statement and of a change are in the files beside them', () => {
  const steps = [...read('docs/architecture.md').matchAll(/^\| [^|]+ \| (`[^|]+\.ts`) \| (`[^|]+`) \|$/gm)];
  expect(steps.length).toBeGreaterThan(10);
  const missing = steps.flatMap(([, files, functions]) => {
    const source = codeIn(files).map((file) => read(`src/${file}`));
    return codeIn(functions).filter((name) => !new RegExp(`[^.\\w]${name}[(<]`).test(source.join('')));
  });
  expect(missing).toEqual([]);
});

test("the command's options are those that the manual gives it", () => {
  const defined = captured(read('src/tools/command/main.ts'), /[oO]ption\(\s*'(?:-\w, )?(--[\w-]+)[^']*',/g);
  const manual = pages.filter((page) => !/(development|performance)\.md$/.test(page));
  const mentioned = manual
    .flatMap((page) => codeIn(proseOf(page)))
    .filter((code) => /^(iql |--\w)/.test(code))
    .flatMap((code) => captured(code, /(?<![\w-])(--[a-z][\w-]+)/g));
  const ofOthers = ['--help', '--global', '--full-refresh', '--select'];
  expect(new Set(mentioned.filter((option) => !ofOthers.includes(option)))).toEqual(new Set(defined));
});
