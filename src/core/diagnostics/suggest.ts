/** Longer names are compared by case alone, so that the work for each known name is bounded. */
const LONGEST_COMPARED = 64;

/** The known name that `wanted` most likely misspells. Among equally close names the first wins. */
export function closestName(wanted: string, known: Iterable<string>): string | undefined {
  const target = wanted.toLowerCase();
  const letters = [...target];
  let allowed = letters.length > LONGEST_COMPARED ? 0 : Math.min(3, Math.floor(letters.length / 3));
  let closest: string | undefined;
  for (const name of known) {
    if (name === wanted) continue;
    const candidate = name.toLowerCase();
    if (candidate === target) return name;
    if (allowed === 0 || candidate.length > 2 * (letters.length + allowed)) continue;
    const distance = editDistance(letters, [...candidate], allowed);
    if (distance <= allowed) {
      closest = name;
      allowed = distance - 1;
    }
  }
  return closest;
}

/** Counts insertions, deletions, replacements and swaps of neighbours; gives up with more than `limit`. */
function editDistance(from: readonly string[], to: readonly string[], limit: number): number {
  if (Math.abs(from.length - to.length) > limit) return Infinity;
  let twoAbove: number[] = [];
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let i = 0; i < from.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replaced = above[j] + (from[i] === to[j] ? 0 : 1);
      const swapped = i > 0 && j > 0 && from[i] === to[j - 1] && from[i - 1] === to[j] ? twoAbove[j - 1] + 1 : Infinity;
      row.push(Math.min(replaced, swapped, above[j + 1] + 1, row[j] + 1));
    }
    if (Math.min(...row) > limit) return Infinity;
    twoAbove = above;
    above = row;
  }
  return above[to.length];
}

/** Two names are nearly equal if these forms of them are equal. */
export function looseName(name: string): string {
  return name
    .normalize('NFC')
    .toLowerCase()
    .replace(/[\s_\p{Cf}\p{DI}-]/gu, '');
}
