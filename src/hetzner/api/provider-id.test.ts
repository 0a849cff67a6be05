import { expect, it } from 'vitest';
import { parseProviderId } from './provider-id.ts';

it.each([
  ['hcloud://42', { kind: 'cloud', id: 42 }],
  ['hcloud://bm-7', { kind: 'robot', id: 7 }],
  ['hrobot://7', { kind: 'robot', id: 7 }],
  ...[
    '',
    'hcloud://',
    'hcloud://0',
    'hcloud://1e3',
    'hcloud://bm-',
    'hrobot://bm-1',
    'aws:///i-1',
  ].map((text) => [text, undefined]),
  ['hcloud://99999999999999999999', undefined],
])('reads the provider ID "%s"', (text, server) => {
  expect(parseProviderId(text)).toEqual(server);
});
