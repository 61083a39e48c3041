#!/bin/sh
# Starts a Slurm cluster of this one machine, on loopback, with all its state in the folder $1.
# It needs root, and Debian's slurm-wlm and munge. To stop it:
#
#     scontrol shutdown; kill "$(cat "$1/munged.pid")"
set -eu
mkdir -p "$1"
state=$(realpath "$1")
node=$(hostname -s)

[ -f "$state/munge.key" ] || mungekey --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munged.seed"

export SLURM_CONF="$state/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=one-node
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=all Nodes=ALL Default=YES
CONF
mkdir -p "$state/controller" "$state/node"
slurmctld
slurmd
echo "export SLURM_CONF=$SLURM_CONF"
