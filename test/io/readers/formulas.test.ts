import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asSpreadsheetText, escapeFormula, isFormula, unescapeFormula } from '../../../src/io/formulas.ts';

test.each(['=1+1', '@SUM(A1)', '+A1', '-2+3', "-1+cmd|' /C calc'!A0", '\t=1', '\r\n=1', '＝1', '- a point'])(
  '%j is a formula',
  (text) => expect(escapeFormula(text)).toBe(`'${text}`),
);

test.each(['', '-', '=', '-5', '+1.5e-3', '-1,234.50', '-5%', '-$5', '+47 912 34 567', '+1 (555) 010-0199', "'a"])(
  '%j is written and read as it is',
  (text) => expect([escapeFormula(text), unescapeFormula(text)]).toEqual([text, text]),
);

test('every text reads back as it was, and none is written as a formula', () => {
  const texts = fc.string({ unit: fc.constantFrom(..."''=+-@ \t1e.A("), maxLength: 6 });
  const property = fc.property(texts, (text) => {
    for (const written of [escapeFormula(text), asSpreadsheetText(text)]) {
      expect(isFormula(written)).toBe(false);
      expect(unescapeFormula(written)).toBe(text);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
