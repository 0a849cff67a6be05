import * as z from 'zod';
import type { KubeObject, Resource } from '../kube/resource.ts';

export const group = 'fairlead.dev';

export function ownResource<T extends KubeObject>(kind: string, plural: string): Resource<T> {
  return { apiVersion: `${group}/v1alpha1`, kind, plural };
}

const octet = '(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])';

/** An IPv4 address in its one spelling. It has no backslash, so it also fits in a CEL string. */
export const ipv4Pattern = `^${octet}([.]${octet}){3}$`;

export const ipv4Text = z.string().regex(new RegExp(ipv4Pattern));

/** The Service that `fairlead plan` and `fairlead explain` name. */
export function serviceLabel(key: string): string {
  return `service/${key}`;
}
