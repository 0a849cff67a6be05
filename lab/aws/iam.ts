import { readFileSync } from 'node:fs';

export interface Statement {
  Effect: 'Allow' | 'Deny';
  Action: string | string[];
  Resource: string | string[];
  Condition?: Record<string, Record<string, string | string[]>>;
}

export interface Policy {
  Statement: Statement[];
}

export const allowEverything: Policy = {
  Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }],
};

/** The union of the named files in docs/iam, so that tests run with the rights that users grant. */
export function shippedPolicy(...names: string[]): Policy {
  const read = (name: string): Policy =>
    JSON.parse(
      readFileSync(new URL(`../../docs/iam/${name}.json`, import.meta.url), 'utf8'),
    ) as Policy;
  return { Statement: names.flatMap((name) => read(name).Statement) };
}

export function deny(policy: Policy, ...actions: string[]): Policy {
  return { Statement: [...policy.Statement, { Effect: 'Deny', Action: actions, Resource: '*' }] };
}

export function matchesWildcard(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return pattern === text;
  const parts = pattern.split('*').map((part) => part.replace(/\W/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(text);
}

function meets({ Condition = {} }: Statement, keys: Record<string, string>): boolean {
  return Object.entries(Condition).every(([operator, tests]) =>
    Object.entries(tests).every(([key, expected]) => {
      if (operator === 'Null') return String(keys[key] === undefined) === expected;
      if (operator === 'StringEquals') return [expected].flat().some((each) => each === keys[key]);
      throw new Error(`the stand-in does not evaluate the IAM operator ${operator}`);
    }),
  );
}

/** `keys` are the condition keys of the request. */
export function allows(
  policy: Policy,
  action: string,
  resource: string,
  keys: Record<string, string> = {},
): boolean {
  const applying = policy.Statement.filter(
    (statement) =>
      [statement.Action].flat().some((pattern) => matchesWildcard(pattern, action)) &&
      [statement.Resource].flat().some((pattern) => matchesWildcard(pattern, resource)) &&
      meets(statement, keys),
  );
  return applying.length > 0 && applying.every((statement) => statement.Effect === 'Allow');
}
