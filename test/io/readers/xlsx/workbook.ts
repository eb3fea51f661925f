import { strToU8, zipSync } from 'fflate';

const KIND = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

/** Positions in the styles of every workbook made here. */
export const [DATE, STAMP, CLOCK, MONEY, ZIP, DAYS] = [1, 2, 3, 4, 5, 6];
const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-407]dd\\.mm\\.yyyy\\ hh:mm;@"/>
  <numFmt numFmtId="165" formatCode="00000"/><numFmt numFmtId="166" formatCode="[Red]0&quot; days&quot;"/></numFmts>
  <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
  <cellXfs>${[0, 14, 164, 46, 4, 165, 166].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></styleSheet>`;

export const raw = (attributes, content) => ({ xml: `<c ${attributes}>${content}</c>` });
export const stored = (digits, style = 0) => raw(`s="${style}"`, `<v>${digits}</v>`);

function cellXml(cell) {
  if (cell === null) return '<c/>';
  if (typeof cell === 'string') return `<c t="inlineStr"><is><t>${cell}</t></is></c>`;
  return typeof cell === 'number' ? stored(cell).xml : cell.xml;
}

export function sheetXml(rows) {
  return `<worksheet><sheetData>${rows.map((row) => `<row>${row.map(cellXml).join('')}</row>`).join('')}</sheetData></worksheet>`;
}

/** Each sheet is its rows, or its XML. */
export function workbook(sheets, { properties = '', strings = '', calculation = '', level = 6 } = {}) {
  const names = Object.keys(sheets);
  const relation = (id, kind, target) => `<Relationship Id="${id}" Type="${KIND}/${kind}" Target="${target}"/>`;
  const parts = {
    '_rels/.rels': `<Relationships>${relation('w', 'officeDocument', '/xl/workbook.xml')}</Relationships>`,
    'xl/workbook.xml': `<x:workbook><x:workbookPr ${properties}/>${names.map((name, i) => `<x:sheet name="${name}" r:id="${i}"/>`).join('')}<x:calcPr ${calculation}/></x:workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${names.map((_, i) => relation(i, 'worksheet', `${i}.xml`)).join('')}
      ${relation('a', 'styles', 'styles.xml')}${relation('b', 'sharedStrings', 'strings.xml')}</Relationships>`,
    'xl/styles.xml': STYLES,
    'xl/strings.xml': `<sst>${strings}</sst>`,
    ...Object.fromEntries(
      Object.values(sheets).map((rows, i) => [`xl/${i}.xml`, typeof rows === 'string' ? rows : sheetXml(rows)]),
    ),
  };
  const bytes = Object.fromEntries(Object.entries(parts).map(([name, text]) => [name, strToU8(text)]));
  return Buffer.from(zipSync(bytes, { level }));
}
