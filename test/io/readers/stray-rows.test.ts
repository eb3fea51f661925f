import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { DATE, decimal, INT, nullable, STRING } from '../../../src/core/typed/type.ts';
import { SampleRow } from '../../../src/io/readers/layout/sample.ts';
import { findTotals } from '../../../src/io/readers/layout/totals.ts';
import { load, notesOf, refusal } from './folder.ts';
import { workbook } from './xlsx/workbook.ts';

const cellsOf = (csv) => parse(csv, { relax_column_count: true });
const asCell = (text) => (/^-?[1-9]\d*(\.\d*[1-9])?$/.test(text) ? Number(text) : text || null);

/** The same lines as each kind of file holds them. */
const FORMATS = {
  csv: (csv) => csv,
  tsv: (csv) =>
    cellsOf(csv)
      .map(
        (row) => `${row.map((text) => (/["\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)).join('\t')}\r\n`,
      )
      .join(''),
  xlsx: (csv) => workbook({ Data: cellsOf(csv).map((row) => row.map(asCell)) }),
};

/** The first option that a hint offers. */
function offered(message) {
  const [, option] = /`((?:skip|header|footer|comment|short): [^`]*)`/.exec(message.split('\n')[1]);
  return new Function(`return { ${option} }`)();
}

const HEADER = 'day,shop,qty,amount\n';
const ROWS = '2024-01-15,North,2,10.5\n2024-01-16,South,5,20.25\n2024-01-17,East,4,-3\n';
const MANY = ROWS.repeat(60);
const columns = { day: DATE, shop: STRING, qty: INT, amount: decimal(2) };

describe.each(Object.keys(FORMATS))('in %s', (format) => {
  const from = `t.${format}`;
  const read = (csv, settings = {}) => load(FORMATS[format](csv), { from, ...settings });
  const refused = (csv, settings = {}) => refusal(FORMATS[format](csv), { from, ...settings });

  test.each([
    ['units', (rows) => `${HEADER},,pcs,EUR\n${rows}`, { header: 2 }],
    ['units below a title', (rows) => `Sales report\n${HEADER},,pcs,EUR\n${rows}`, { skip: 1, header: 2 }],
    ['questions and ids', (rows) => `${HEADER}When?,Where?,How many?,How much?\nq1,q2,q3,q4\n${rows}`, { header: 3 }],
    [
      'the details of a logger',
      (rows) => `TOA5,hill,4711,v2\n${HEADER}TS,,pcs,EUR\n,,Tot,Avg\n${rows}`,
      { skip: 1, header: 3 },
    ],
    ['a rule of dashes', (rows) => `${HEADER}---,----,---,------\n${rows}`, { header: 2 }],
    ['labels of the text alone', (rows) => `${HEADER},Response,,\n${rows}`, { header: 2 }],
    ['widths of columns', (rows) => `${HEADER}10d,8s,2n,6n\n${rows}`, { header: 2 }],
    ['an opening balance', (rows) => `${HEADER}Opening balance,,,100\n${rows}`, { header: 2 }],
    ['a closing balance', (rows) => `${HEADER}${rows}Closing balance,,,100\n`, { footer: 1 }],
    ['a disclaimer', (rows) => `${HEADER}${rows}\n"For your use,\nonly."\n\nPrinted on 31 January\n\n`, null],
    [
      'a padded disclaimer',
      (rows) => `${HEADER}${rows},,,\nNot advice.,,,\n"Call us, any time",,,\n,,,\n`,
      { footer: 2 },
    ],
    ['a count of rows', (rows) => `${HEADER}${rows}3 rows selected\n`, { footer: 1 }],
    ['a footnote with commas', (rows) => `${HEADER}${rows}Source: census, 2020\n`, { footer: 1 }],
    ['units and a footnote', (rows) => `${HEADER},,pcs,EUR\n${rows}* estimated\n`, null],
    ['a remark', (rows) => `${HEADER}${rows}# recalibrated\n${rows}`, { comment: '#' }],
    ['a padded remark', (rows) => `${HEADER}${rows}Power cut,,,\n${rows}`, { comment: 'Power' }],
    ['a remark with commas', (rows) => `${HEADER}${rows}# new probe, same cable\n${rows}`, { comment: '#' }],
    ['remarks at both ends', (rows) => `${HEADER}# start\n${rows}# end\n`, { comment: '#' }],
  ])('the hint leaves out %s', async (_, untidy, options) => {
    for (const rows of [ROWS, MANY]) {
      const clean = await read(
        HEADER +
          untidy(rows)
            .match(/^2024.*\n/gm)
            .join(''),
      );
      for (const declared of [{}, { columns }]) {
        let given = offered(await refused(untidy(rows), declared));
        if (options) expect(given).toEqual(options);
        const second = await read(untidy(rows), { ...declared, ...given }).then(
          () => null,
          (error) => error,
        );
        if (second && !options) given = { ...given, ...offered(`\n${second.hint}`) };
        expect(await read(untidy(rows), { ...declared, ...given })).toEqual(clean);
      }
    }
  });

  test.each([
    ['a word for total', 'shop,n\nNorth,10\nSouth,20\n', 'Total,30\n'],
    ['another language', 'shop,n\nNord,10\nSüd,20\n', 'Insgesamt,30\n'],
    ['another script', 'shop,n\n北,10\n南,20\n', '合計,30\n'],
    ['a longer label', 'shop,n\nNorth,10\nSouth,20\n', '\nGrand total:,30\n'],
    ['no label', 'shop,n\nNorth,10\nSouth,20\n', ',30\n'],
    ['no id', 'id,n\n7,10\n8,20\n', ',30\n'],
    ['no date', 'day,a,b\n2024-01-01,10,1\n2024-01-02,-20,\n', ',-10,1\n'],
    ['a label in the second column', 'id,shop,n\n1,North,10\n2,South,20\n', ',Sum,30\n'],
    ['an index', ',shop,n\n0,North,10\n1,South,20\n', '2,All,30\n'],
    ['a currency but no label', 'shop,n,in\nA,148.25,EUR\nB,30.5,EUR\n', ',178.75,EUR\n'],
    ['stars for a label', 'level,shop,n\n,A,148.25\n,B,30.5\n', '**,,178.75\n'],
    ['a grand total of distinct users', 'land,users\nNO,40\nSE,22\nDK,15\n', 'Grand total,70\n'],
    ['a total of more than it lists', 'term,kind,n\nhat,exact,20\ncap,broad,30\n', 'Total: Account, --,70\n'],
    ['a total that has gaps', 'id,title,n\na,Knit,20\nb,Purl,30\n', 'Total,,70\n'],
    ['many kinds of totals', 'shop,n\nA,20\nB,30\n', `Total: Shops,50\n${'Total: Other,5\n'.repeat(9)}`],
    [
      'a balance',
      'day,paid,text,n\n2024-01-15,2024-01-16,a,5\n2024-01-17,2024-01-18,b,7\n',
      '\n2024-01-31,,Balance,90\n',
    ],
    [
      'little but a balance',
      'day,paid,text,n\n2024-01-15,2024-01-16,a,5\n2024-01-17,2024-01-18,b,7\n',
      '\n2024-01-31,,,90\n',
    ],
    ['a mean beside the sum', 'shop,n,price\nNorth,10,1.5\nSouth,20,2.5\n', 'Total,30,2\n'],
    ['a mean below it', 'shop,n\nNorth,10\nSouth,20\n', 'Total,30\nAverage,15\n'],
    ['a mean', 'shop,n\nNorth,10\nSouth,20\n', 'Average,15\n'],
    ['rounded means of the cells that are filled', 'pupil,a,b\nAl,3,\nBo,4,2\nCy,3,5\n', 'Class mean:,3.3,3.5\n'],
    ['a mean with a decimal comma', 'shop,n\nA,1.200\nB,"0,5"\n', 'Mittelwert,"600,25"\n'],
    ['a mean above the total', 'shop,n\nNorth,10\nSouth,20\n', 'Avg.,15\nTotal,30\n'],
    ['the mean of many rows', `shop,n\n${'North,1\nSouth,2\n'.repeat(500)}`, 'Mean,1.5\n'],
    ['a footnote below it', 'shop,n\nNorth,10\nSouth,20\n', 'Total,30\nSource: our own counts\n'],
    ['rounded shares', 'shop,share\nA,33.3\nB,33.3\nC,33.3\n', 'Total,100\n'],
    ['money', 'shop,n\nA,"$1,000.50"\nB,($0.25)\n', 'Total,"$1,000.25"\n'],
    ['decimal commas', 'shop,n\nA,1.200\nB,"0,5"\n', 'Summe,"1.200,5"\n'],
    ['many rows', `shop,n\n${'North,0.1\n'.repeat(1000)}`, 'Total,100\n'],
    ['no data but a footnote', 'shop,n\nNorth,10\nSouth,20\n', 'Source: our own counts,\n'],
    ['a short word for total', 'shop,n\nNorth,10\nSouth,20\n', 'Tot.,30\n'],
    ['the number of a page', 'shop,n\nNorth,10\nSouth,20\n', 'Page 1 of 1,\n'],
    ['a short sentence', 'shop,n\nNorth,10\nSouth,20\n', 'All figures are provisional,\n'],
    ['a date where numbers are', 'shop,n\nNorth,10\nSouth,20\n', 'As of,2024-01-31\n'],
    ['text alone', 'name,town\nAl,Oslo\nBo,Bergen\n', '\nEnd of list,\n'],
  ])('the hint leaves out a last row with %s', async (_, clean, end) => {
    for (const declared of [{}, { columns: { [/\w+/.exec(clean)[0]]: nullable(STRING) }, rest: true }]) {
      const message = await refused(clean + end, declared);
      expect(message).toContain(`${from}:${clean.split('\n').length + Number(end.startsWith('\n'))}: `);
      expect(await read(clean + end, { ...declared, ...offered(message) })).toEqual(await read(clean, declared));
    }
  });

  test.each([
    ['subtotals and a total', 'shop,n\nA,1\nB,2\n!Subtotal,3\nC,4\n!Subtotal,4\n!Total,7\n'],
    ['subtotals alone', 'shop,n\nA,1\nB,2\n!Subtotal,3\nC,4\nD,5\n!Subtotal,9\n'],
    ['a rule above the total', 'shop,n\nA,10\nB,20\n!-----,---\n!Total,30\n'],
    ['extremes above a mean', 'shop,n\nA,10\nB,20\nC,60\n!Min,10\n!Max,60\n!Mean,30\n'],
    ['one subtotal', 'shop,n\nA,1\nB,2\n!Subtotal,3\nC,4\nD,5\n'],
    ['the subtotals of a spreadsheet', 'area,shop,n\nN,a,1\nN,b,2\n!N Total,,3\nS,c,4\n!S Total,,4\n'],
    ['a first row of totals', `video,views\n!Total,300\n${'Intro,2\n'.repeat(150)}`],
    ['a first row of totals below a title', '!Views in May\nvideo,views,likes\n!Grand total,3,9\nA,1,4\nB,2,5\n'],
    ['a first row of totals without a label', 'from,ad,n\n!2024-01-01,,9815\n2024-01-01,A,4800\n2024-01-01,B,5015\n'],
    ['a first row of totals above the top two', 'id,title,n\n!Total,,70\na,Knit,20\nb,Purl,30\n'],
    ['a unit that looks like a code', 'site,area\n!name,km2\nA,15\nB,25\n'],
    ['a last word that does not load', 'shop,n\nA,1\nB,2\n!Thanks\n', { shop: STRING, n: INT }],
    ['a remark far from either end', `shop,n\n${'A,1\n'.repeat(30_000)}!# paused,\n${'B,2\n'.repeat(200)}`],
    [
      'a wider table of details',
      '!Account,Owner,Currency,Opened\n!12,Al,EUR,2020-01-01\n!\nday,n\n2024-01-15,5\n2024-01-16,7\n',
    ],
    ['many settings', `${'!Mode,on\n!Probe,left\n'.repeat(20)}!\ntime,volt\n0.1,5\n0.2,7\n`],
    ['a remark as wide as the header', '!# made by Al, in May\ntime,volt\n0.1,5\n0.2,7\n'],
  ])('the hint leaves out %s', async (_, marked, columns = undefined) => {
    const [untidy, clean] = [marked.replace(/^!/gm, ''), marked.replace(/^!.*\n/gm, '')];
    const given = offered(await refused(untidy, { columns }));
    expect(await read(untidy, { columns, ...given })).toEqual(await read(clean, { columns }));
  });

  test.each([
    ['Account,12345678\nCurrency,EUR\n\n', 'Date,Amount\n2024-01-15,-5\n2024-01-16,7.5\n'],
    ['Account,12345678\nCurrency,EUR\n', 'Payee,Amount\nBakery,-5\nRefund,7.5\n'],
    ['Account,12345678\nBranch,44\n\n', 'Payee,Amount\nBakery,-5\nRefund,7.5\n'],
    ['Owner,Al\nFrom,2024-01-01\nTo,2024-01-31\nBalance,12.5\n\n', 'Date,Amount\n2024-01-15,-5\n2024-01-16,7.5\n'],
    ['Name:,Al,Period:\nAccount:,4711,January\n', 'Date,Payee,Amount\n2024-01-15,Shop,-5\n2024-01-16,Pay,7.5\n'],
    ['Owner,Al\nIBAN,NO93\n\n', 'Date,Amount\n2024-01-15,-5\n'],
  ])('the hint leaves out the details %j', async (details, clean) => {
    expect(await read(details + clean, offered(await refused(details + clean)))).toEqual(await read(clean));
  });

  test.each([
    ROWS,
    MANY,
    '1,Al\n2,Bo\n3,Cy\n',
    'Al,1985\nBo,1990\n',
    'Al,1985,2020\nBo,1990,2011\n',
    '1,2,Al\n2,7,Bo\n3,5,Cy\n',
    '2020,410.5\n2021,412\n',
    '2024-01-15,4.2,\n2024-01-16,,250\n',
    '2024-01-15,NA\n2024-01-16,5\n',
    '2024-01-15,-4.2,Bakery\n',
    '17\n4\n',
  ])('the first row of %# is no header', async (rows) => {
    expect(offered(await refused(rows))).toEqual({ header: false });
    const titled = `Statement of January\n${rows}`;
    if (rows.includes(','))
      expect(await read(titled, offered(await refused(titled)))).toEqual(await read(rows, { header: false }));
  });

  test.each([
    ['years as names', 'land,2019,2020,2025\nNO,2000,2010,1990\nSE,4,5,6\n'],
    ['only years as names', '2019,2020\n1.5,2\n3,4\n'],
    ['one year as a name', 'land,2023\nNO,1\nSE,2\n'],
    ['positions as names', '0,1,2\n5,3,8\n1,9,4\n'],
    ['steps as names', 'dose,10,20,30\na,5,3,8\nb,1,9,4\n'],
    ['dates as names', 'land,2020-01-22,2020-01-23\nNO,1,2\nSE,0,4\n'],
    ['a series of pandas', ',0\n0,1.5\n1,2.5\n'],
    ['the code NA', 'land,n\nNA,1\nNO,2\nNA,4\n'],
    ['a chance sum', 'shop,n\nA,10\nB,20\nC,30\n'],
    ['a chance sum without labels', 'a,b\n1,2\n2,3\n3,5\n'],
    ['a chance sum without a note', 'id,note,n\n1,x,10\n2,y,20\n3,,30\n'],
    ['a chance sum where labels are often missing', 'note,n\nx,10\n,20\n,30\n'],
    ['a chance sum in a first row without a label', 'note,n\n,30\nx,10\ny,20\n'],
    ['an amount that comes again without a payee', 'payee,in,n\nA,EUR,0\nB,EUR,1234.5\n,EUR,1234.5\n'],
    ['a shop called Total with a gap', 'shop,town,zip,n\nA,Oslo,7,10\nB,Lund,8,20\nTotal,Paris,,45\n'],
    [
      'multiples of one price, and no buyer',
      'day,buyer,n,paid\n2024-01-01,A,1,19.99\n2024-01-01,B,2,39.98\n2024-01-01,,3,59.97\n',
    ],
    ['single items, and then as many without a buyer', `day,buyer,n\n${'2024-01-01,A,1\n'.repeat(4)}2024-01-01,,4\n`],
    ['small counts that are half of the sums', 'in,shop,a,b\nx,,4,6\nx,N,1,1\nx,S,2,4\nx,N,2,1\nx,N,1,2\nx,S,2,4\n'],
    ['a firm called Total that is the youngest', 'firm,sign,founded\nShell,SHEL,1907\nBP,BP,1909\nTotal,,1924\n'],
    ['a title that starts as a total does', 'film,year\nUp,2009\nHer,2013\nTotal: The Film,2019\n'],
    [
      'a memo that starts as a total does',
      'day,memo,n\n2024-01-01,Tea,2\n2024-01-02,Bus,3\n2024-01-03,Total: 3 nights,450\n',
    ],
    ['the currency ALL', 'code,sign,rate\nEUR,€,1\nUSD,$,1.1\nALL,,103\n'],
    [
      'later entries that are still open',
      'id,from,to\n1,2024-01-01,2024-01-05\n2,2024-01-02,2024-01-06\n\n3,2024-01-08,\n',
    ],
    ['the rating Average', 'rating,n\nGood,10\nPoor,20\nAverage,42\n'],
    ['the rating Average in an entry', 'who,rating,n\nAl,Good,10\nBo,Poor,20\nCy,Average,15\n'],
    ['the rating Below average', 'rating,n\nGood,10\nFair,20\nBelow average,15\n'],
    ['social media', 'channel,n\nWeb,10\nMail,20\nSocial media,15\n'],
    ['a firm called Total', 'rank,firm,n\n1,Shell,10\n2,BP,20\n3,Total,25\n'],
    ['a word that starts like total', 'film,n\nUp,10\nHer,20\nTotality,30\n'],
    ['totals of each year', 'year,sex,n\n2020,F,1\n2020,Total,1\n2021,F,2\n2021,Total,2\n'],
    ['totals as a category', 'year,sex,n\n2020,F,1\n2020,M,2\n2020,Total,3\n2021,F,2\n2021,M,2\n2021,Total,4\n'],
    ['a first measure that is a total', 'measure,n\nTotal users,100\nActive,60\nIdle,40\n'],
    ['a firm called Total among others', 'firm,n\nShell,10\nBP,20\nTotal,25\nEni,5\n'],
    ['no parent in the first and last rows', 'parent,name\n,root\n1,a\n1,b\n,other\n'],
    ['a title with a colon and no year', 'film,year\nUp,2009\nHer,2013\nAlien: Romulus,\n'],
    ['a long name and no score', 'name,score\nAl,5\nBo,7\nMary Jane van der Berg,\n'],
    ['values that start with #', 'tag,n\n#red,1\n# of legs,4\n#1 fan,\n'],
    ['a code that starts with a digit', 'seat,name\n12,Al\n14,Bo\n14B,Cy\n'],
    ['a code that starts with a letter', 'sku,name\n1001,nail\n1002,screw\nX9,bolt\n'],
    ['a word among numbers', 'bird,mass\nwren,9\ntit,about 11\ncrow,500\n'],
    ['a word in a last row that fits otherwise', 'id,mass\n1,9\n2,11\n3,heavy\n'],
    ['a word in a full last row', 'name,town,age\nAl,Oslo,31\nBo,Bergen,40\nCy,Bodø,unknown\n'],
    ['a last class of ages', 'age,n\n1,10\n2,12\nolder,4\n'],
    ['a missing value in the last row', 'shop,n\nNorth,10\nSouth,20\nWest Side,\n'],
    ['marks in the first and last rows', 'a,b\nNA,-\n1,2\n3,4\nn/a,NULL\n'],
    ['settings', 'key,value\nname,Al\nport,80\nhost,here\nretries,3\nmode,fast\n'],
    ['an empty line after each row', 'shop,n\n\nA,1\n\nB,\n\nC,3\n\nD,4\n\nE,\n'],
    ['the name of a lone column as a value', 'word\na\nword\nb\n'],
  ])('a tidy table with %s keeps its header and its rows', async (_, csv) => {
    const [header, ...rows] = csv.split('\n').filter(Boolean);
    const table = await read(csv);
    expect(table.columns).toContain(`${header.split(',').at(-1)}: `);
    expect(table.rows).toHaveLength(rows.length);
  });

  test.each([ROWS, MANY])('a header that comes again is left out, with all its rows', async (rows) => {
    const clean = await read(HEADER + rows + rows);
    expect(await read(HEADER + rows + HEADER + rows)).toEqual(clean);
    expect(await read(`${HEADER},,pcs,EUR\n${rows}`.repeat(2), { header: 2, columns })).toEqual(clean);
    expect((await read('a,b\nx,y\na,b\nu,v\n')).rows).toHaveLength(2);
  });

  test.each([
    'label,n\nEast,785\nPens,480\nInk,305\nWest,70\nPens,20\nInk,50\nGrand Total,855\n',
    'area,item,n\nE,Pens,480\nE,Ink,305\nE,,785\nW,Pens,20\nW,Ink,50\nW,,70\n,,855\n',
    'area,item,n\nGrand Total,Total,855\nE,Total,785\nE,Pens,480\nE,Ink,305\nW,Total,70\nW,Pens,20\nW,Ink,50\n',
  ])('a total gives away subtotals that are like other rows: %j', async (csv) => {
    expect(await refused(csv)).toMatch(/some of those are subtotals\nadd the option `footer: 0`/);
    expect((await read(csv, { footer: 0 })).rows).toHaveLength(7);
  });

  test.each([
    ['a last sum under any name', `land,n\n${'A,1003\nB,20\n'.repeat(101)}World,103323\n`, 204],
    ['a first sum under any name', 'land,n\nEurope,9815\nA,4800\nB,5000\nC,15\n', 2],
    ['a first sum under a longer label', 'land,n\nAll states,30\nA,10\nB,20\n', 2],
    ['a total of more than is listed', 'land,n\nA,48\nB,30\nC,NA\nTotal,81\n', 5],
    ['the sums of groups', 'dept,who,n\n1,A,480\n1,B,305\n1,Dept totals,785\n2,C,20\n2,D,7\n', 4],
    ['a mean of small counts', 'rating,n\nGood,1\nPoor,3\nAverage,2\n', 4],
    ['no chance sum of few digits', 'land,n\nA,10\nB,20\nC,30\nD,60\n', null],
    ['no large row that is no sum', `land,n\n${'A,1003\nB,20\n'.repeat(101)}Z,93323\n`, null],
  ])('a note tells of %s', async (_, csv, line) => {
    const notes = (await notesOf(FORMATS[format](csv), { from })).filter((note) => note.includes('sum up'));
    expect(notes).toEqual(line ? [expect.stringContaining(`${from}:${line}: the row under`)] : []);
  });

  test.each([
    [`${HEADER}${MANY}2024-02-01,"West, Upper",3,1.5\n`, { footer: 1 }, 182],
    [`${HEADER}${ROWS}${ROWS}Total,,22,55.5\n`, { footer: 2 }, 7],
    [`${HEADER}${ROWS}${ROWS}`, { header: 2 }, 2],
    [`${HEADER}${ROWS}${ROWS}Total,,22,55.5\n`, { footer: 1 }, null],
    [`${HEADER},,pcs,EUR\n${ROWS}`, { header: 2 }, null],
    ['land,n\nA,5\nB,7\nWorld,12\n', { footer: 1 }, null],
  ])('a note tells of data that is left out as header or footer: %#', async (csv, options, line) => {
    const notes = await notesOf(FORMATS[format](csv), { from, ...options });
    expect(notes).toEqual(line ? [expect.stringMatching(`${from}:${line}: .* looks like data`)] : []);
  });

  test('a header that comes again in another order starts another table', async () => {
    expect(await refused(`a,b\n1,2\n3,4\nb,a\n5,6\n`)).toMatch(
      /:4: .*\nif the table starts here, .*`skip: 3`.*`footer: 2`/,
    );
  });

  test('a sign that also starts data is not offered as a comment', async () => {
    const untidy = `tag,n\na,1\n# checked by Al\nb,2\n${'c,3\n'.repeat(200)}#red,4\n`;
    expect(offered(await refused(untidy))).toEqual({ comment: '# ' });
  });

  test('a tall header takes in no data where its upper row passes for a title', async () => {
    const table = await read('Shop,Sales,\nname,qty,amount\nA,1,2\nB,3,4\n', { header: 2 });
    expect(table).toEqual({
      columns: 'Shop: String, Sales: Int, column3: Int',
      rows: [
        ['A', 1, 2],
        ['B', 3, 4],
      ],
    });
  });

  test('years below the names of groups are a second header', async () => {
    expect(offered(await refused('Shop,Sales,Sales\n,2023,2024\nA,1,2\nB,3,4\n'))).toEqual({ header: 2 });
  });

  test('the name of an index belongs to the header above it', async () => {
    expect(offered(await refused(',price,price\n,min,max\nshop,,\nA,1.5,2.5\nB,2.5,3.5\n'))).toEqual({ header: 3 });
  });

  test('each test can be turned off', async () => {
    expect((await read('shop,n\nA,10\nB,20\nTotal,30\n', { footer: 0 })).rows).toHaveLength(3);
    expect((await read('400.5,401\n1,2\n', { header: true })).columns).toBe('400.5: Int, 401: Int');
    expect((await read('shop,n\nA,10\n# of shops,\nB,20\nC,5\n', { comment: '' })).rows).toHaveLength(4);
    const sizes = 'shop,size\nA,10\nB,12\nC,large\n';
    expect((await read(sizes, { columns: { size: STRING } })).rows).toEqual([['10'], ['12'], ['large']]);
    expect((await read(sizes, { nulls: { size: ['large'] } })).rows.at(-1)).toEqual(['C', null]);
  });

  test('a second column of one name gets _2', async () => {
    const { columns } = await read('a,b,a,a_2,a,,column6\n1,2,3,4,5,6,7\n');
    expect(columns.replaceAll(': Int', '')).toBe('a, b, a_3, a_2, a_4, column6_2, column6');
    expect((await read('Sum,Sum\n1,2\n', { columns: { sum_2: INT, sum: INT } })).rows).toEqual([[2, 1]]);
  });
});

test('the end of a large file is looked at, whatever its chunks, quotes and empty rows', async () => {
  for (const row of ['North,1\n', '"North\n",1\n']) {
    const clean = `shop,n\n${row.repeat(100_000)}`;
    const untidy = `${clean}Total,100000\n${',\n'.repeat(200_000)}`;
    expect(offered(await refusal(untidy))).toEqual({ footer: 1 });
    expect((await load(untidy, { footer: 1 })).rows).toHaveLength(100_000);
  }
});

test('the generated loop leaves out comments and repeated headers', async () => {
  const part = `shop,n\n${'North,1\n'.repeat(20_000)}#North,5\n`;
  const { rows } = await load(part.repeat(3), { comment: '#' });
  expect(rows).toEqual(Array(60_000).fill(['North', 1]));
  expect((await load(part.repeat(3).replace(/\w+/g, '"$&"'), { comment: '#' })).rows).toEqual(rows);
});

test('the hint for a footer takes in the rows of empty quotes above it', async () => {
  expect(offered(await refusal('"a","n"\n"x","1"\n"y","2"\n"",""\n"Source: our own counts",""\n'))).toEqual({
    footer: 2,
  });
});

test('a total without a label is found above many amounts of both signs', async () => {
  const rows = 'A,EUR,12.5\nB,EUR,-3.25\n'.repeat(6001);
  expect(offered(await refusal(`payee,in,n\n,EUR,55509.25\n${rows}`))).toEqual({ header: 2 });
});

test('totals without a label are found in any file of a glob', async () => {
  const rows = 'from,ad,n\n2024-01-01,A,4800\n2024-01-01,B,5015\n';
  const files = { 'a.csv': rows, 'b.csv': `${rows}2024-01-01,,9815\n` };
  expect(await refusal(files, { from: '*.csv' })).toContain('b.csv:4: this row has the sums');
});

test('means are found in any file of a glob', async () => {
  const rows = 'shop,n\nA,10\nB,20\n';
  const files = { 'a.csv': rows, 'b.csv': `${rows}Mean,15\n` };
  expect(await refusal(files, { from: '*.csv' })).toContain(
    "b.csv:4: this row has the means of those above it, under 'Mean'",
  );
});

test.each([
  ['an entry with a word for total', 'Total Fitness', 7, 0],
  ['a total', 'Total', 60_000, 1],
])('the passes over a long table that ends in %s', async (_, label, n, expected) => {
  const row = (line, texts) =>
    new SampleRow(texts, { line, lastLine: line, index: line, afterEmptyRow: false, opening: '' });
  const all = [...Array.from({ length: 12_000 }, (_, i) => row(i + 2, ['Shop', '5'])), row(12_002, [label, String(n)])];
  let passes = 0;
  const totals = await findTotals([...all.slice(0, 100), ...all.slice(-60)], async function* () {
    passes++;
    yield all;
  });
  expect([passes, Number(totals !== null)]).toEqual([expected, expected]);
});

describe('a word before the names of the fields is no column', () => {
  const part = (rows) =>
    `#separator \\x09\n#path\tconn\n#fields\tuid\tsent\tgot\n#types\tstring\tcount\tcount\n${rows}#close\t2024-01-01-01-00-00\n`;
  const log = part('Ca\t10\t20\nCb\t30\t-\nCc\t50\t60\n');

  test.each([{}, { columns: { sent: INT } }])('when the hint is followed: %j', async (declared) => {
    const settings = { from: 't.tsv', ...declared };
    const { columns, rows } = await load(log, { ...settings, ...offered(await refusal(log, settings)) });
    const position = columns.split(', ').indexOf('sent: Int');
    expect(rows.map((row) => row[position])).toEqual([10, 30, 50]);
  });

  test.each([
    [log, { skip: 2, header: 2, footer: 1, short: 'null' }],
    [part('Ca\t10\t20\n') + part('Cb\t30\t1\nCc\t50\t2\n'), { comment: ['#s', '#p', '#t', '#c'] }],
    ['#Version: 1.0\n#Fields: uid sent got\na 10 1\nb 30 2\nc 50 3\n', { separator: ' ' }],
    ['# uid sent got\na 10 1\nb 30 2\nc 50 3\n', { separator: ' ', short: 'null' }],
    ['#fields\tsent\n1\t10\n2\t30\n3\t50\n', {}],
    ['#\tsent\tnote\n1\t10\n2\t30\n3\t50\n', { short: 'null' }],
  ])('unless the rows have a cell for it: %j', async (text, options) => {
    const { rows } = await load(text, { from: 't.tsv', columns: { sent: INT }, ...options });
    expect(rows.flat()).toEqual([10, 30, 50]);
  });
});

test('a last column without a name is read if every row fills it', async () => {
  expect((await load('day;n;" "\n2024-01-15;5;S\n2024-01-16;7;H\n')).columns).toBe(
    'day: Date, n: Int, column3: String',
  );
});

test('a table is found below titles and above notes that do not split', async () => {
  const text = 'Table 12\nPeople, by town;;\ntown;men;women\nOslo;48;49\nLund;30;35\nBern;2;3\n_____\nSource: us\n';
  let options = {};
  for (let i = 0; i < 2; i++)
    options = await load(text, options).then(
      () => options,
      (error) => ({ ...options, ...offered(`\n${error.hint}`) }),
    );
  expect((await load(text, options)).rows.map(([town]) => town)).toEqual(['Oslo', 'Lund', 'Bern']);
});

test('a footer may hold anything', async () => {
  expect((await load('a,b\r1,2\r"open "quote\r\rlast', { footer: 3 })).rows).toEqual([[1, 2]]);
});

test('a lone column may be called as the line that announces a separator is', async () => {
  expect(await load('"sep=;"\na\nb\n')).toEqual({ columns: 'sep=;: String', rows: [['a'], ['b']] });
  expect((await load('"sep=;"\na;b\n1;2\n')).rows).toEqual([[1, 2]]);
});

test('no hint has backticks inside backticks', async () => {
  const hintFor = async (name) => (await refusal(`shop,${name}\nA,1\nB,2\nC,soon\n`)).split('; ').slice(1).join('; ');
  expect(await hintFor('Unit Price')).toBe(
    "if 'soon' stands for no value, add `nulls: (Unit_Price: ['soon'])`; if it is data, declare `Unit Price`: String",
  );
  expect(await hintFor('Price ($)')).toContain("add nulls: (`Price ($)`: ['soon']);");
  expect((await load('Unit Price\n1\nsoon\n', { nulls: { Unit_Price: ['soon'] } })).rows).toEqual([[1], [null]]);
});

test('years of the last century beside some far ahead are torn, however they are spaced', async () => {
  expect(await refusal('born\n3/14/24\n3/14/54\n3/14/95\n')).toContain('`century: 1930`');
});

test('sections in two workbooks stay apart', async () => {
  const files = {
    '1.xlsx': workbook({ Data: [['section'], ['4.1']] }),
    '2.xlsx': workbook({ Data: [['section'], ['4.10']] }),
  };
  expect((await load(files, { from: '*.xlsx' })).rows).toEqual([['4.1'], ['4.10']]);
});

test('sections that differ by two zeros stay apart', async () => {
  const { rows } = await load(workbook({ Data: [['section'], ['1.1'], ['1.100']] }), { from: 't.xlsx' });
  expect(rows).toEqual([['1.1'], ['1.100']]);
});

test.each([
  ['2020,Men,20\n2020,Women,11\n2020,Total,31\n2021,Men,4\n2021,Women,5\n2021,Total,9\n2022,Men,7\n', 4],
  ['2020,Total,31\n2020,Men,20\n2020,Women,11\n2021,Total,9\n2021,Men,4\n2021,Women,5\n', 2],
  ['2020,Shell,20\n2020,Eni,11\n2020,Total,14\n2021,Shell,4\n2021,Eni,5\n', null],
])('a total that is a category gets a note, if it is a sum: %j', async (rows, line) => {
  const text = `year,group,n\n${rows}`;
  const notes = line
    ? [expect.stringContaining(`t.csv:${line}: the row under 'Total' seems to sum up its neighbours`)]
    : [];
  expect(await notesOf(text)).toEqual(notes);
  expect(await notesOf(text, { footer: 0 })).toEqual([]);
});
