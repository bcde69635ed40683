#!/bin/sh
# start.sh GITEA PORT PASSWORD: serves on the socket that is standard output, until standard input
# closes. It is the first process of its namespace, so everything that Gitea started ends with it.
set -eu
gitea=$1 port=$2 password=$3
exec 3>&1 >&2

cat >"$HOME/app.ini" <<END
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = http://127.0.0.1:$port/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
; Each new connection reads the whole schema.
MAX_IDLE_CONNS = 32
[security]
INSTALL_LOCK = true
; One round, since the password is checked at every request.
PASSWORD_HASH_ALGO = pbkdf2\$1\$50
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
END

# Memory for time: Gitea starts itself again for each hook of each push.
export GOGC=400
set -- "$gitea" --work-path "$HOME" --config "$HOME/app.ini"
"$@" migrate
"$@" admin user create --admin --username keeper --email keeper@example.invalid \
    --password "$password" --must-change-password=false
LISTEN_FDS=1 "$@" web &
# Should Gitea end, its clients are then refused and not left waiting.
exec 3>&-
read -r _
