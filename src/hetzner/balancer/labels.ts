/** The labels by which a balancer says whose it is. */
export const caphLabelPrefix = 'caph-cluster-';
export const clusterLabel = 'fairlead.dev/cluster';
export const namespaceLabel = 'fairlead.dev/namespace';
export const serviceLabel = 'hcloud-ccm/service-uid';

export function isControlPlaneLabel(key: string): boolean {
  return key.startsWith(caphLabelPrefix) || key === clusterLabel;
}
