export const code = (text: string): string => `\`${text}\``;

/** Text from the source, where `<name>` and `*` mean themselves. */
export const plain = (text = ''): string =>
  text
    .replace(/\s+/g, ' ')
    .replace(/`[^`]*`|[<*]/g, (mark) => (mark.length > 1 ? mark : `\\${mark}`));

export function table(heads: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return '';
  return [heads, heads.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}

export function page(title: string, blocks: readonly string[]): string {
  const all = [`# ${title}`, 'Made by `npm run generate`.', ...blocks];
  return `${all.filter(Boolean).join('\n\n')}\n`;
}
