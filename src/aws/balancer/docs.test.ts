import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { implementedFields } from './gateway/definitions.ts';
import { ingressAnnotations } from './ingress/member.ts';
import { serviceAnnotations } from './service/translate.ts';

const page = readFileSync(new URL('../../../docs/aws-balancers.md', import.meta.url), 'utf8');
const table = page.slice(page.indexOf('## What is supported')).split('\n');

it.each([
  ['Service', serviceAnnotations],
  ['Ingress', ingressAnnotations],
  ['LoadBalancerConfiguration', [...implementedFields.balancer, ...implementedFields.listener]],
  ['TargetGroupConfiguration', implementedFields.group],
])('the table of what is supported lists exactly what a %s may say', (kind, names) => {
  const row = table.find((line) => new RegExp(`^\\| ${kind}\\b`).test(line));
  expect([...row.split('|')[2].matchAll(/`(.+?)`/g)].map(([, name]) => name)).toEqual(names);
});
