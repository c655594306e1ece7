"""A DNS server on loopback, for `cartex trust prove`."""

import socketserver
from contextlib import contextmanager

import dns.message
import dns.rrset

from support.web import running


@contextmanager
def serving_txt_record(value):
    """Answer every question with one TXT record, and yield the server's address."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data, connection = self.request
            query = dns.message.from_wire(data)
            reply = dns.message.make_response(query)
            name = query.question[0].name
            reply.answer.append(dns.rrset.from_text(name, 60, "IN", "TXT", f'"{value}"'))
            connection.sendto(reply.to_wire(), self.client_address)

    with running(socketserver.UDPServer(("127.0.0.1", 0), Handler)) as server:
        yield f"127.0.0.1:{server.server_address[1]}"
