export const everything = {
  clusterName: 'lab',
  aws: { enabled: true },
  hetzner: { enabled: true },
  monitoring: {
    serviceMonitor: { enabled: true },
    alerts: { enabled: true },
    dashboard: { enabled: true },
  },
};
