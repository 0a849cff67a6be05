import type { LabelSelector } from '../../kube/selector.ts';

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

const key = String.raw`([a-zA-Z\d][\w./-]*)`;
const presence = new RegExp(String.raw`^(!?)\s*${key}$`);
const equality = new RegExp(String.raw`^${key}\s*(==?|!=)\s*([\w.-]*)$`);
const membership = new RegExp(String.raw`^${key}\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);

function parseTerm(term: string): Requirement | undefined {
  const [, negated, name] = presence.exec(term) ?? [];
  if (name) return { key: name, operator: negated ? 'DoesNotExist' : 'Exists' };
  const [, label, sign, values = ''] = equality.exec(term) ?? membership.exec(term) ?? [];
  if (!label) return undefined;
  return {
    key: label,
    operator: sign === '!=' || sign === 'notin' ? 'NotIn' : 'In',
    values: values.split(',').map((value) => value.trim()),
  };
}

/** Reads a label selector as kubectl's -l takes it. Undefined if it is malformed. */
export function parseSelector(text: string): LabelSelector | undefined {
  if (text.trim() === '') return {};
  // Commas inside parentheses separate values, not terms.
  const terms = text.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  return terms.every((term) => term !== undefined) ? { matchExpressions: terms } : undefined;
}
