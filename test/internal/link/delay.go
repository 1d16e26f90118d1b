package link

import (
	"net"
	"time"
)

type delayer struct {
	target    string
	roundTrip time.Duration
}

// Delay relays TCP connections from loopback to a target, late but at full speed, until the listener is closed.
func Delay(target string, roundTrip time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &delayer{target: target, roundTrip: roundTrip}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go d.serve(client)
		}
	}()
	return listener, nil
}

func (d *delayer) serve(client net.Conn) {
	time.Sleep(d.roundTrip) // the TCP handshake, which loopback has just given away
	server, err := net.Dial("tcp", d.target)
	if err != nil {
		client.Close()
		return
	}
	go relay(server, client, d.roundTrip/2)
	relay(client, server, d.roundTrip/2)
}

// relay delivers every chunk one delay after reading it, and then closes dst.
func relay(dst, src net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan chunk, 4096)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 32<<10)
		for {
			n, err := src.Read(buffer)
			inFlight <- chunk{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for c := range inFlight {
		time.Sleep(time.Until(c.due))
		_, _ = dst.Write(c.data) // if dst is gone, the opposite relay closes src, which ends this one
	}
	dst.Close()
}
