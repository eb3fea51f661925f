#!/usr/bin/env bash
# Starts or stops a Spark on this machine for trying iql: a master, two workers and the Thrift server.
# It needs Java 17.
#
#   scripts/spark.sh start [FOLDER] [PORT]
#   scripts/spark.sh stop [FOLDER]
#
# FOLDER (~/.cache/iql/spark) holds the data, the logs and a NAME.pid for each process. Everything listens on
# 127.0.0.1 and asks for no password: the Thrift server on PORT (10000), the master on PORT+1, the master's
# web page on PORT+2 and the page of running queries on PORT+3. The other ports are picked by the system.
#
#   SPARK_HOME    a Spark 4.1 to use; without it, micromamba installs conda-forge's pyspark in FOLDER
#   SPARK_MASTER  such as local[2]: start only the Thrift server, which then does the work itself
#   SPARK_MEMORY  the heap of the Thrift server and of each worker's executor (1g)
set -euo pipefail

readonly HOST=127.0.0.1 PATIENCE_SECONDS=300
readonly folder_given=${2:-${XDG_CACHE_HOME:-$HOME/.cache}/iql/spark} port=${3:-10000}

fail() {
  echo "spark.sh: $*" >&2
  exit 1
}

listening() { (exec 3<>"/dev/tcp/$HOST/$1") 2>/dev/null; }

# An id can pass to another process, so it counts only while its command line names this folder.
running() {
  [[ -f $1.pid && $(ps -ww -o args= -p "$(<"$1.pid")") == *"$PWD/"* ]]
}

stop() {
  local name tries
  for name in thrift worker1 worker2 master; do
    if running "$name"; then kill "$(<"$name.pid")"; fi
    for ((tries = 0; tries < 150; tries++)); do
      running "$name" || break
      sleep 0.2
    done
    if running "$name"; then kill -9 "$(<"$name.pid")"; fi
    rm -f "$name.pid"
  done
}

find_spark() {
  command -v "${JAVA_HOME:+$JAVA_HOME/bin/}java" >/dev/null || fail "Java is missing: install Java 17 or set JAVA_HOME"
  if [[ -z ${SPARK_HOME:-} ]]; then
    if [[ ! -x install/bin/find_spark_home.py ]]; then
      command -v micromamba >/dev/null || fail "Spark is missing: set SPARK_HOME to a Spark 4.1, or install micromamba"
      echo "Installing Spark in $PWD/install" >&2
      micromamba create --yes --quiet --prefix "$PWD/install" --override-channels --channel conda-forge pyspark=4.1 >&2
    fi
    SPARK_HOME=$(install/bin/python install/bin/find_spark_home.py)
  fi
  export SPARK_HOME
  compgen -G "$SPARK_HOME/jars/spark-hive-thriftserver_*" >/dev/null ||
    fail "SPARK_HOME must be the full path of a Spark with jars/spark-hive-thriftserver_*.jar; $SPARK_HOME is not"
}

configure() {
  mkdir -p conf logs scratch
  cat >conf/spark-defaults.conf <<END
spark.master ${SPARK_MASTER:-spark://$HOST:$((port + 1))}
spark.driver.host $HOST
spark.driver.bindAddress $HOST
spark.executor.memory ${SPARK_MEMORY:-1g}
spark.executorEnv.SPARK_LOCAL_IP $HOST
spark.master.rest.enabled false
spark.ui.port $((port + 3))
spark.ui.killEnabled false
spark.ui.showConsoleProgress false
spark.scheduler.minRegisteredResourcesRatio 1
spark.locality.wait 0
spark.shuffle.io.retryWait 1s
spark.sql.shuffle.partitions 4
spark.sql.warehouse.dir $PWD/warehouse
spark.hadoop.hive.exec.scratchdir $PWD/scratch/hive
spark.hadoop.hive.exec.local.scratchdir $PWD/scratch/local
spark.hadoop.hive.downloaded.resources.dir $PWD/scratch/resources
spark.hadoop.hive.server2.logging.operation.enabled false
END
  export SPARK_CONF_DIR=$PWD/conf SPARK_LOCAL_DIRS=$PWD/scratch SPARK_DAEMON_MEMORY=256m
  export SPARK_LOCAL_IP=$HOST SPARK_LOCAL_HOSTNAME=$HOST
}

launch() {
  local name=$1
  shift
  nohup "$SPARK_HOME/bin/spark-class" "$@" >"logs/$name.log" 2>&1 </dev/null &
  echo $! >"$name.pid"
}

# Waits until the command after NAME succeeds.
await() {
  local name=$1 deadline=$((SECONDS + PATIENCE_SECONDS))
  shift
  until "$@"; do
    if ! kill -0 "$(<"$name.pid")" 2>/dev/null || ((SECONDS > deadline)); then
      stop
      tail -n 5 "logs/$name.log" >&2
      fail "$name did not start; see $PWD/logs/$name.log"
    fi
    sleep 0.5
  done
}

start_cluster() {
  local name
  launch master org.apache.spark.deploy.master.Master --host $HOST --port $((port + 1)) --webui-port $((port + 2))
  await master listening $((port + 1))
  for name in worker1 worker2; do
    launch $name org.apache.spark.deploy.worker.Worker --host $HOST --webui-port 0 --cores 1 \
      --memory "${SPARK_MEMORY:-1g}" --work-dir "$PWD/$name" "spark://$HOST:$((port + 1))"
  done
  for name in worker1 worker2; do await $name grep -qs 'Successfully registered' logs/$name.log; done
}

start() {
  local name taken
  for name in thrift worker1 worker2 master; do
    if running $name; then fail "a Spark already runs in $PWD; stop it first"; fi
  done
  for ((taken = port; taken <= port + 3; taken++)); do
    if listening $taken; then fail "port $taken is in use; give a PORT that is free, with the three after it"; fi
  done
  find_spark
  configure
  [[ -n ${SPARK_MASTER:-} ]] || start_cluster
  SPARK_DAEMON_MEMORY=${SPARK_MEMORY:-1g} launch thrift org.apache.spark.deploy.SparkSubmit --name iql \
    --class org.apache.spark.sql.hive.thriftserver.HiveThriftServer2 spark-internal \
    --hiveconf hive.server2.thrift.bind.host=$HOST --hiveconf "hive.server2.thrift.port=$port"
  await thrift listening "$port"
  echo "hive2://$HOST:$port"
}

case ${1:-} in
start)
  [[ $port =~ ^[1-9][0-9]{3,4}$ ]] && ((port >= 1024 && port <= 65532)) ||
    fail "PORT must be a number from 1024 to 65532, not $port"
  mkdir -p -- "$folder_given"
  cd -P -- "$folder_given"
  start
  ;;
stop)
  [[ -d $folder_given ]] || fail "there is no folder $folder_given"
  cd -P -- "$folder_given"
  stop
  ;;
*) fail "usage: spark.sh start|stop [FOLDER] [PORT]" ;;
esac
