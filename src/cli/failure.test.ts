import { expect, it } from 'vitest';
import { ApiError } from '../kube/errors.ts';
import { describeFailure } from './failure.ts';

const missing = (path: string) =>
  new ApiError(404, '', 'HTTP 404: 404 page not found', undefined, path);

it.each([
  [missing('/apis/fairlead.dev/v1alpha1/addresspools'), /addresspools.fairlead.dev.*--ledger-kube/],
  [
    missing('/apis/elbv2.k8s.aws/v1beta1/namespaces/a/things/b'),
    /CRD things.elbv2.k8s.aws; install/,
  ],
  [new ApiError(404, 'NotFound', 'namespaces "a" not found'), /^namespaces "a" not found$/],
  [new ApiError(403, 'Forbidden', 'another member holds it'), /^another member holds it$/],
  [new ApiError(503, '', 'etcd is down'), /etcd is down.*try again/],
  [new Error('a plugin said:\n  log in first'), /^a plugin said: log in first$/],
])('describes %s', (error, line) => {
  expect(describeFailure(error)).toMatch(line);
});
