# Which variables of a library's frames say what its wait is for. Of the rows for one operand, the first counts whose
# frame is on the stack and whose variables are all there.
format: 1
tables:
  python-operands:
    - {operand: url, file: urllib/request.py, function: do_open, value: "{req._full_url}"}
    - {operand: url, file: requests/adapters.py, function: send, value: "{request.url}"}
    - {operand: url, file: requests/models.py, class: Response, value: "{self.url}"}
    - {operand: url, file: urllib3/poolmanager.py, function: urlopen, value: "{url}"}
    - {operand: url, file: urllib3/connectionpool.py, class: HTTPSConnectionPool, value: "https://{self.host}:{self.port}{url}"}
    - {operand: url, file: urllib3/connectionpool.py, value: "http://{self.host}:{self.port}{url}"}
    - {operand: url, file: urllib3/response.py, value: "//{self._pool.host}:{self._pool.port}{self._request_url}"}
    - {operand: url, file: httpcore/_sync/http11.py, value: &with-port
       "{request.url.scheme}://{request.url.host}:{request.url.port}{request.url.target}"}
    - {operand: url, file: httpcore/_sync/http11.py, value: &without-port
       "{request.url.scheme}://{request.url.host}{request.url.target}"}
    - {operand: url, file: httpcore/_sync/http2.py, value: *with-port}
    - {operand: url, file: httpcore/_sync/http2.py, value: *without-port}
    - {operand: url, file: httpcore/_sync/connection.py, value: *with-port}
    - {operand: url, file: httpcore/_sync/connection.py, value: *without-port}
    - {operand: url, file: httpcore/_async/http11.py, value: *with-port}
    - {operand: url, file: httpcore/_async/http11.py, value: *without-port}
    - {operand: url, file: httpcore/_async/http2.py, value: *with-port}
    - {operand: url, file: httpcore/_async/http2.py, value: *without-port}
    - {operand: url, file: aiohttp/client_reqrep.py, class: ClientResponse, value:
       "{self._url._scheme}://{self._url._netloc}{self._url._path}"}
    # urllib gives a response its URL. By itself, http.client forgets the path once it is sent.
    - {operand: url, file: http/client.py, class: HTTPResponse, value: "{self.url}"}
    - {operand: url, file: http/client.py, class: HTTPSConnection, value: "https://{self.host}:{self.port}"}
    - {operand: url, file: http/client.py, class: HTTPConnection, value: "http://{self.host}:{self.port}"}

    - {operand: lock-file, file: filelock/_api.py, class: SoftFileLock, value: "{lock_filename}"}
    - {operand: flock, file: filelock/_api.py, value: "{lock_filename}"}
    - {operand: timeout, file: filelock/_api.py, value: "{timeout}"}
    - {operand: lock-file, file: filelock/asyncio.py, class: AsyncSoftFileLock, value: "{lock_filename}"}
    - {operand: flock, file: filelock/asyncio.py, value: "{lock_filename}"}
    - {operand: timeout, file: filelock/asyncio.py, value: "{timeout}"}
    - {operand: held-flock, file: filelock/_api.py, class: BaseFileLock, value: "{self._context.lock_file}"}
    - {operand: held-flock, file: filelock/_api.py, class: BaseFileLock, value: "{self._lock_file}"}
    - {operand: lock-file, file: torch/utils/file_baton.py, function: wait, value: "{self.lock_file_path}"}

    - {operand: connection, file: socketserver.py, function: finish_request, value: "{request}"}
    - {operand: listener, file: socketserver.py, function: serve_forever, value: "{self.socket}"}
    - {operand: listener, file: socketserver.py, function: handle_request, value: "{self.socket}"}

    - {operand: transport, file: asyncio/streams.py, function: _wait_for_data, value: "{self._transport}"}
    - {operand: transport, file: asyncio/streams.py, function: drain, value: "{self._transport}"}
    - {operand: transport, file: anyio/_backends/_asyncio.py, function: receive, class: SocketStream, value: "{self._transport}"}
    - {operand: transport, file: aiohttp/client_reqrep.py, function: start, value: "{self._protocol.transport}"}
    - {operand: transport, file: aiohttp/streams.py, function: _wait, value: "{self._protocol.transport}"}
    - {operand: transport, file: websockets/asyncio/connection.py, function: recv, value: "{self.transport}"}
