import type { KubeObject, Resource } from './resource.ts';

export interface WebhookConfiguration extends KubeObject {
  webhooks?: { name: string; clientConfig: { caBundle?: string } }[];
}

export const webhookConfigurations = ['Mutating', 'Validating'].map(
  (sort): Resource<WebhookConfiguration> => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${sort}WebhookConfiguration`,
    plural: `${sort.toLowerCase()}webhookconfigurations`,
  }),
);
