package etcdnode

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"sazava/internal/security"
)

// etcdctl cannot greet. It trades the name and password of --user for a token, which its calls then carry.
const (
	authenticatePath = "/etcdserverpb.Auth/Authenticate"
	tokenHeader      = "Token"
	tokenLife        = time.Minute
	tokensMax        = 1024
)

type tokens struct {
	mu     sync.Mutex
	issued map[string]issuedToken
}

type issuedToken struct {
	caller
	expires time.Time
}

func (t *tokens) issue(who caller, now time.Time) (token string, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.issued, func(_ string, i issuedToken) bool { return now.After(i.expires) })
	if len(t.issued) >= tokensMax {
		return "", false
	}
	if t.issued == nil {
		t.issued = map[string]issuedToken{}
	}
	token = rand.Text()
	t.issued[token] = issuedToken{who, now.Add(tokenLife)}
	return token, true
}

// find fails in the words that make etcd's client log in again.
func (t *tokens) find(token string, now time.Time) (caller, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if found, ok := t.issued[token]; ok && !now.After(found.expires) {
		return found.caller, nil
	}
	return caller{}, rpctypes.ErrInvalidAuthToken
}

// takePasswords answers Authenticate in etcd's place, and passes all else to next, which may be nil.
func (g *gate) takePasswords(next grpc.UnaryServerInterceptor) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if given, ok := request.(*pb.AuthenticateRequest); ok {
			return g.authenticate(ctx, given)
		}
		if next == nil {
			return handle(ctx, request)
		}
		return next(ctx, request, info, handle)
	}
}

func (g *gate) authenticate(ctx context.Context, given *pb.AuthenticateRequest) (*pb.AuthenticateResponse, error) {
	v := visitorOf(ctx)
	if v == nil || len(g.login.Mechanisms) == 0 {
		return nil, rpctypes.ErrGRPCAuthNotEnabled
	}
	refuse := func(public error, reason string) (*pb.AuthenticateResponse, error) {
		g.refusals.note(refusedCaller, v.RemoteAddr().String(), reason)
		g.delayRefusal(ctx)
		return nil, public
	}
	if g.login.TLS != nil && !v.encrypted {
		const reason = "the controller port takes passwords only over TLS"
		return refuse(grpcstatus.Error(codes.PermissionDenied, reason), reason)
	}
	var failures error
	for _, mechanism := range g.login.Mechanisms {
		user, err := security.CheckPassword(ctx, mechanism, given.Name, given.Password)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		who := g.callerBySASL(mechanism.Name, user)
		if err := g.check(who, v.address); err != nil {
			return refuse(grpcstatus.Error(codes.PermissionDenied, err.Error()), err.Error())
		}
		token, ok := g.tokens.issue(who, time.Now())
		if !ok {
			const reason = "the controller port has had too many logins in a minute"
			return refuse(grpcstatus.Error(codes.ResourceExhausted, reason), reason)
		}
		return &pb.AuthenticateResponse{Header: new(pb.ResponseHeader), Token: token}, nil
	}
	return refuse(rpctypes.ErrGRPCAuthFailed, failures.Error())
}
