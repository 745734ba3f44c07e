#include "server/sockets.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEALTH_TIMEOUT_SECONDS = 3 };

static bool bind_and_listen(int socket, const struct addrinfo *address)
{
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return bind(socket, address->ai_addr, address->ai_addrlen) == 0 &&
           listen(socket, SOMAXCONN) == 0;
}

/* Linux takes a connection to 0.0.0.0 or :: as one to the loopback address. */
static bool connect_briefly(int socket, const struct addrinfo *address)
{
    const struct timeval timeout = {.tv_sec = HEALTH_TIMEOUT_SECONDS};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    return connect(socket, address->ai_addr, address->ai_addrlen) == 0;
}

/* A socket on the first of the host's addresses for which `attach` succeeds. */
static seg_status open_socket(seg_context *context, const seg_settings *settings, const char *verb,
                              bool (*attach)(int, const struct addrinfo *), int *opened)
{
    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%d", settings->port);
    struct addrinfo *addresses = nullptr;
    const int failure = getaddrinfo(settings->host, port,
                                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (failure) {
        return seg_fail(context, SEG_INVALID, "--host %s: %s", settings->host,
                        gai_strerror(failure));
    }
    *opened = -1;
    for (const struct addrinfo *next = addresses; next && *opened < 0; next = next->ai_next) {
        *opened = socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (*opened < 0 || !attach(*opened, next)) {
            seg_set_error(context, "cannot %s %s port %s: %s", verb, settings->host, port,
                          strerror(errno));
            close(*opened);
            *opened = -1;
        }
    }
    freeaddrinfo(addresses);
    return *opened >= 0 ? SEG_OK : SEG_FAILED;
}

seg_status seg_listen(seg_context *context, const seg_settings *settings, seg_listener *listener)
{
    SEG_TRY(open_socket(context, settings, "listen on", bind_and_listen, &listener->socket));
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {0};
    getsockname(listener->socket, &bound.any, &(socklen_t){sizeof bound});
    const bool is_v4 = bound.any.sa_family == AF_INET;
    listener->port = ntohs(is_v4 ? bound.v4.sin_port : bound.v6.sin6_port);
    listener->is_loopback = is_v4 ? ntohl(bound.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                  : IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
    return SEG_OK;
}

static const char request[] = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
static const char healthy[] = "HTTP/1.1 200";

/* The certificate is not checked: it names the service, not this address, and no secret is sent. */
static bool ask_with_tls(int socket, char *reply, size_t size)
{
    gnutls_certificate_credentials_t credentials = nullptr;
    gnutls_session_t session = nullptr;
    bool answered = gnutls_certificate_allocate_credentials(&credentials) == 0 &&
                    gnutls_init(&session, GNUTLS_CLIENT) == 0 &&
                    gnutls_set_default_priority(session) == 0 &&
                    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials) == 0;
    if (answered) {
        gnutls_transport_set_int(session, socket);
        answered = gnutls_handshake(session) == 0 &&
                   gnutls_record_send(session, request, strlen(request)) > 0 &&
                   gnutls_record_recv(session, reply, size) > 0;
    }
    gnutls_deinit(session);
    if (credentials) {
        gnutls_certificate_free_credentials(credentials);
    }
    return answered;
}

seg_status seg_check_health(seg_context *context, const seg_settings *settings)
{
    int socket = -1;
    SEG_TRY(open_socket(context, settings, "reach", connect_briefly, &socket));
    char reply[sizeof healthy] = "";
    const bool answered = settings->tls_cert
                              ? ask_with_tls(socket, reply, strlen(healthy))
                              : send(socket, request, strlen(request), 0) > 0 &&
                                    recv(socket, reply, strlen(healthy), MSG_WAITALL) > 0;
    close(socket);
    return answered && strcmp(reply, healthy) == 0
               ? SEG_OK
               : seg_fail(context, SEG_FAILED, "%s port %d did not answer /healthz with 200",
                          settings->host, settings->port);
}
